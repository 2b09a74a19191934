#!/bin/bash
# Tests that a process's exit status, statistics and report survive every way in which it can end.
# shellcheck disable=SC2016 # for inner shells
source "$SOURCE_DIR/tests/shell/harness.bash"

"$NVCC" -gencode arch=compute_80,code=compute_80 -cudart shared "$FIXTURES/endings.cu" -o endings
echo 'not a program' >no_format
chmod +x no_format

test_racing_exits() {
    local way round
    for way in exit _exit quick_exit; do
        for round in {1..10}; do
            expect_status 99 accel-run --report "$round.json" ./endings fault "race_$way" $way
            expect_equal "$(grep -c 'would have exited' stderr)" 1
            expect_match "$round.json" '"exit_status": 99'
        done
        expect_status 0 accel-run ./endings fault read "race_$way" $way
    done
    expect_status 99 accel-run ./endings say fault race_exit
    expect_equal "$(<stdout)" said
}

test_handlers_of_quick_exit() {
    expect_status 99 accel-run ./endings fault_at_quick_exit quick_exit
    expect_status 0 accel-run ./endings fault_at_quick_exit exit
}

test_exit_through_syscall() {
    expect_status 99 accel-run --report report.json ./endings fault syscall
    expect_equal "$(query report.json 'report["processes"][0]["ended_by"]')" "'exit'"
    expect_status 0 accel-run ./endings launch syscall
}

test_exit_in_a_signal_handler() {
    for _ in {1..10}; do
        expect_status 0 timeout -s KILL 60 accel-run --report report.json ./endings launch exit_in_handler
        expect_match report.json '"launches": 1,'
    done
}

test_dropped_work() {
    local engine way
    for engine in interp jit; do
        for way in _exit quick_exit syscall exec; do
            expect_status 99 accel-run --engine $engine --streams late --report report.json ./endings launch $way
            expect_match stderr '^accel-run:   kernel store\(int\*\)$'
            expect_match report.json '^  "work_not_done": true'
            expect_status 0 accel-run --engine $engine --streams late ./endings launch read event $way
            expect_equal "$(<stderr)" ""
        done
    done
    expect_status 99 accel-run --check=memory --streams late ./endings launch _exit
}

test_normal_exit_waits_for_work_that_can_finish() {
    expect_status 0 accel-run --streams late --stats ./endings launch_at_exit launch
    expect_match stderr '^accel-run: +1 .* store\(int\*\)$'
    expect_status 99 accel-run --streams async ./endings block launch
    expect_equal "$(grep '^accel-run:   ' stderr | paste -sd,)" \
        'accel-run:   a host function,accel-run:   kernel store(int*)'
}

test_exec_keeps_the_verdict_and_the_figures() {
    expect_status 99 accel-run --stats --report report.json sh -c './endings fault exec; echo $?'
    expect_equal "$(<stdout)" 99
    expect_match stderr '^accel-run: +1 .* store\(int\*\)$'
    expect_equal "$(query report.json '[(p["ended_by"], p["launches"]) for p in report["processes"]]')" \
        "[('exec', 1)]"
}

test_failed_exec_drops_nothing() {
    expect_status 0 accel-run --streams late --report report.json ./endings launch failed_exec launch
    expect_equal "$(query report.json '[(p["ended_by"], p["launches"]) for p in report["processes"]]')" \
        "[('exit', 2)]"
}

# terminate process|group COMMAND...: sends SIGTERM once a kernel is spinning.
terminate() {
    rm -f spinning
    set -m
    "${@:2}" &
    set +m
    until [[ -f spinning ]] || ! kill -0 $!; do sleep 0.02; done
    if [[ $1 == group ]]; then kill -TERM -- -$!; else kill -TERM $!; fi
    wait $!
}

running='[(p["ended_by"], k["name"]) for p in report["processes"] for k in p["kernels"] if k["running"]]'

test_sigterm_names_the_running_kernel() {
    local engine
    for engine in interp jit; do
        expect_status 143 terminate process accel-run --engine $engine --stats --report report.json \
            --junit junit.xml ./endings launch spin
        expect_match stderr '^accel-run: SIGTERM ends endings .* running kernel spin\(int volatile\*\)$'
        expect_match stderr '^accel-run: +2 .* in all$'
        expect_equal "$(query report.json "report['exit_status'], $running")" \
            "(143, [('SIGTERM', 'spin(int volatile*)')])"
        expect_equal "$(query junit.xml '[suite.get("failures") for suite in root]')" "['0', '1']"
    done
}

test_sigterm_to_a_tree() {
    expect_status 143 terminate group accel-run --report report.json sh -c './endings spin; true'
    expect_equal "$(query report.json "[name for _, name in $running]")" "['spin(int volatile*)']"

    # The signal does not reach this child, which lives on.
    expect_status 143 terminate process accel-run --report report.json sh -c './endings spin; true'
    kill -KILL "$(<spinning)"
    expect_equal "$(query report.json "$running")" "[(None, 'spin(int volatile*)')]"
}

test_sigterm_is_still_the_programs_own() {
    expect_status 143 accel-run --report report.json ./endings launch handle_sigterm sigterm
    expect_equal "$(<stdout)" handled
    expect_match report.json '"ended_by": "SIGTERM"'
    expect_status 0 env --ignore-signal=TERM accel-run --report report.json ./endings launch sigterm
    expect_status 0 accel-run --report report.json python3 -c '
import signal
assert signal.signal(signal.SIGTERM, print) is signal.SIG_DFL'
}

test_report_on_standard_output() {
    echo earlier >log
    accel-run --report /dev/stdout ./endings say >>log
    expect_equal "$(head -3 log | paste -sd' ')" "earlier said {"
    { accel-run --report /dev/stdout ./endings say && echo later; } >log
    expect_equal "$(sed -n '1,2p;$p' log | paste -sd' ')" "said { later"
}

run_tests
