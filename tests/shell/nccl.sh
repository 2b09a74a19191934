# shellcheck shell=bash
# Tests NCCL's operations and its handling of failed ranks, with fixtures/ranks.cu. All traffic
# stays on loopback.
source "$SOURCE_DIR/tests/shell/harness.bash"
unset "${!NCCL_@}"

libraries=$SOURCE_DIR/.deps/libraries
"$NVCC" -std=c++17 -gencode arch=compute_80,code=compute_80 -I"$libraries/include" \
    "$FIXTURES/ranks.cu" -Xlinker "$BUILD_DIR/interpose/libnccl.so.2" -o ranks

# run SCENARIO OPTION...
run() {
    expect_status 0 timeout 60 accel-run --devices 4 "${@:2}" ./ranks ${1:+"$1"}
}

test_operations() {
    for mode in sync async late; do
        run '' --streams $mode
        expect_no_match stderr .
    done
    run '' --check
    expect_no_match stderr .
    for scenario in collectives_among_processes more_than_a_peer_will_hold nothing_is_left_open; do
        run $scenario
        expect_no_match stderr .
    done
}

test_a_dead_rank_is_an_error() {
    for mode in sync async; do
        run survivors_of_a_dead_rank_regroup --streams $mode
        expect_match stderr 'rank 3 has ended'
    done
    run a_failure_that_is_ignored_faults_the_device --streams async
    expect_match stderr 'ncclCommAbort was not called'
}

test_a_silent_rank_is_an_error() {
    run a_rank_goes_silent --nccl-timeout 50
    expect_match stderr 'rank 1 has gone silent'
}

test_a_rank_that_never_calls_is_an_error() {
    run ranks_that_never_call --nccl-timeout 1
    expect_match stderr 'rank 1 has not made the matching call'
    expect_match stderr 'rank 1 has not joined'
}

test_calls_that_differ_are_an_error() {
    run ranks_disagree
    expect_match stderr 'made a different call'
}

test_memory_of_the_wrong_kind() {
    run a_buffer_in_host_memory
    expect_match stderr 'NCCL: writes 4 bytes at .*, which is not device memory'
    run a_buffer_on_another_device
    expect_match stderr 'NCCL: writes 4 bytes at .*, which is another device'
    expect_status 139 accel-run ./ranks a_host_factor_in_device_memory
    expect_match stderr 'host code reads device memory'
}

test_abort() {
    run abort_ends_a_wait --streams async
    expect_no_match stderr .
}

test_only_holders_of_the_id_are_admitted() {
    run strangers_are_turned_away
}

test_the_interface_can_be_chosen() {
    NCCL_SOCKET_IFNAME='=nothing,lo' run strangers_are_turned_away
    NCCL_SOCKET_IFNAME=nothing run strangers_are_turned_away --nccl-interface lo
    NCCL_SOCKET_IFNAME='=l' expect_status 1 accel-run ./ranks strangers_are_turned_away
    expect_match stderr "no network interface that is up matches '=l'"
}

run_tests
