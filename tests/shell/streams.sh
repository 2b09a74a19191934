# shellcheck shell=bash
# Tests when queued work runs and what happens if it never ends: --streams, --fail,
# --kernel-timeout, deadlocks, Ctrl-C, stress, and processes that are killed while they write a
# file.
source "$SOURCE_DIR/tests/shell/harness.bash"

"$NVCC" -lineinfo -gencode arch=compute_80,code=compute_80 "$FIXTURES/streams.cu" -o app

# run STATUS SCENARIO OPTION...
run() {
    expect_status "$1" timeout 60 accel-run "${@:3}" ./app "$2"
}

line_of() {
    echo "streams.cu:$(grep -n "// $1" "$FIXTURES/streams.cu" | cut -d: -f1)"
}

test_right_programs_are_right_in_every_mode() {
    for mode in sync async late; do
        expect_status 0 accel-run --streams $mode ./app
        expect_no_match stderr .
    done
}

test_a_host_function_may_wait_for_its_caller() {
    for mode in async late; do
        run 0 host_function_waits_for_its_caller --streams $mode
        expect_no_match stderr .
    done
    run 0 host_function_waits_for_its_caller
    expect_match stderr 'host function has not returned.*--streams async'
}

test_a_kernel_may_wait_for_the_host_or_another_stream() {
    for mode in async late; do
        for scenario in kernel_waits_for_the_host kernel_waits_for_another_stream; do
            run 0 $scenario --streams $mode
            expect_match stdout cudaSuccess
        done
    done
    run 0 kernel_waits_for_the_host
    expect_match stdout cudaErrorLaunchTimeout
    expect_match stderr 'needs --streams async'
}

test_late_streams_expose_missing_synchronisation() {
    for scenario in missing_{stream_synchronize,stream_wait_event,wait_before_a_blocking_copy} \
        missing_{wait_at_a_fork,synchronize_after_a_fill,synchronize_after_a_graph}; do
        run 0 "$scenario"
        expect_match stdout 'read 7'
        run 0 "$scenario" --streams=late
        expect_match stdout 'read 0'
    done
}

test_queued_work_is_done_at_exit() {
    run 99 fault_that_nobody_waits_for --streams late
    expect_match stderr 'illegal address'
}

test_each_devices_fault_must_be_read() {
    run 99 one_of_two_faults_is_read --devices 2
    expect_match stdout cudaErrorIllegalAddress
}

test_chosen_calls_fail() {
    run 0 error_paths --fail cudaMalloc:3 --fail cudaLaunchKernel:2,cudaMaloc:1
    expect_match stdout \
        '^cudaSuccess cudaSuccess cudaErrorMemoryAllocation cudaSuccess cudaErrorUnknown 5$'
    expect_match stderr 'failing call 3 of cudaMalloc'
    expect_match stderr 'cudaMaloc:1 had no effect'
    run 0 pinned_allocation --fail cudaMallocHost:1
    expect_match stdout cudaErrorMemoryAllocation
}

test_wrong_values_are_refused() {
    for option in --streams=early --fail=cudaMalloc --fail=cudaMalloc:0 '--fail=cudaMalloc:1,' \
        --fail=:1 --kernel-timeout=0 --kernel-timeout=-1 --kernel-timeout=1m --nccl-timeout=x; do
        expect_status 125 accel-run "$option" true
        expect_match stderr "^accel-run: ${option%%=*} "
    done
}

test_an_endless_kernel_times_out() {
    for engine in interp jit; do
        run 0 endless_loop --kernel-timeout 0.2 --engine $engine
        expect_match stdout cudaErrorLaunchTimeout
    done
    run 0 endless_loop --kernel-timeout 0.2 --streams async
    expect_match stderr "kernel churn.*--kernel-timeout.* 32 running \(.*$(line_of 'the loop')"
    run 0 endless_grid --kernel-timeout 0.1
    expect_match stderr 'has yet to start'
}

test_a_certain_deadlock_is_reported() {
    run 0 endless_wait --streams async
    expect_match stdout cudaErrorLaunchTimeout
    expect_match stderr "deadlock.* 1 running \([^)]*$(line_of 'the wait')"
    expect_match stderr " 63 at a barrier \([^)]*$(line_of 'the barrier')"
    run 0 too_many_blocks_to_meet --threads 2
    expect_match stderr 'kernel meet.*deadlock'
}

test_a_wait_that_may_end_is_no_deadlock() {
    run 0 wait_that_another_thread_ends
    expect_match stdout cudaSuccess
    run 0 wait_that_counts_its_way_out --kernel-timeout 0.8
    expect_match stderr 'end of --kernel-timeout'
}

test_an_interrupt_ends_a_program_whose_handler_cannot() {
    accel-run --streams async ./app handler_that_only_takes_note >stdout 2>stderr &
    local pid=$! status=0
    until grep -q waiting stdout; do sleep 0.1; done
    while kill -INT $pid 2>/dev/null; do sleep 0.5; done
    wait $pid || status=$?
    expect_equal $status 130
    expect_match stdout noted
    expect_match stderr 'interrupted, and still waiting for the device'
}

# The kernels are interpreted, since compiling would take memory of its own.
test_stress() {
    run 0 many_live_allocations --engine interp
    for mode in sync async late; do
        for scenario in mixed_calls_from_many_threads many_launches fork_during_launches; do
            run 0 $scenario --streams $mode --engine interp
        done
    done
}

# The limit on the size of files kills a process in the middle of a write.
test_killed_writers_mislead_no_later_run() {
    local killed=$((128 + $(kill -l XFSZ)))
    export XDG_CACHE_HOME=$PWD/cache
    accel-run --report report.json ./app error_paths
    expect_status $killed prlimit --fsize=200 accel-run --report report.json ./app error_paths
    [[ ! -e report.json ]] || fail "half a report, or the last run's, was left"

    cc -shared -fPIC "$FIXTURES/dying_writer.c" -o dying_writer.so
    LD_PRELOAD=$PWD/dying_writer.so expect_status 137 accel-run --engine jit ./app error_paths
    [[ $(find cache -type f -size +0) ]] || fail "the writer left nothing"
    run 0 error_paths --engine jit
    expect_match stdout ' 7$'
}

run_tests
