#!/bin/bash
# Tests --check=stream, which finds missing synchronisation between streams or with the host.
source "$SOURCE_DIR/tests/shell/harness.bash"

"$NVCC" -g -lineinfo -gencode arch=compute_80,code=compute_80 "$FIXTURES/stream_races/main.cu" \
    -L"$BUILD_DIR/interpose" -lcuda -lcublas -o races

SETTINGS=('--check=stream --streams sync' '--check=stream --streams async --engine jit'
    '--check=stream --streams late --engine interp' '--check')

test_each_bug_is_found_at_both_its_lines() {
    local setting
    for setting in "${SETTINGS[@]}"; do
        # shellcheck disable=SC2086 # several options
        expect_status 99 accel-run $setting --devices 2 --report report.json ./races bugs
        python3 "$FIXTURES/stream_races/judge.py" report.json || fail "under $setting"
    done
}

test_no_corrected_program_and_no_lookalike_is_flagged() {
    local setting cases
    cases=$(cat "$FIXTURES"/stream_races/*.cuh | grep -Ec '^(PLANT|CORRECT)\(')
    for setting in "${SETTINGS[@]}"; do
        # shellcheck disable=SC2086 # several options
        expect_status 0 accel-run $setting --devices 2 ./races
        expect_equal "$(<stderr)" ""
        expect_equal "$(grep -c ' cudaSuccess$' stdout)" "$cases"
    done
}

line_of() {
    grep -n "// $1\$" "$FIXTURES/stream_races/bugs.cuh" | cut -d : -f 1
}

test_a_finding_names_both_kernels_and_their_lines() {
    expect_status 99 accel-run --check=stream --report report.json ./races read_after_write
    expect_match stderr '^accel-run: stream-race: read by a kernel, 0 bytes into a 8192-byte device allocation, with nothing to order it after a write by a kernel$'
    expect_match stderr "^accel-run:   in kernel void consume<.* at .*bugs\\.cuh:$(line_of 'the load')\$"
    expect_match stderr "^accel-run:   the other: in kernel void produce<.* at .*bugs\\.cuh:$(line_of 'the store')\$"
    expect_equal "$(query report.json '[(f["check"], f["count"], f["line"], f["other"]["action"], f["other"]["line"]) for f in report["processes"][0]["findings"]]')" \
        "[('stream', 1, $(line_of 'the load'), 'write', $(line_of 'the store'))]"

    expect_status 99 accel-run --check=stream ./races result_read_early
    expect_match stderr '^accel-run: host-race: read by host code, 8188 bytes into a 8192-byte pinned allocation, with nothing to order it after a write by a copy$'
    expect_match stderr '^accel-run:   the other: submitted at$'
}

test_other_checks_leave_streams_alone() {
    expect_status 0 accel-run --check=memory,race,init,sync,leak --devices 2 ./races bugs
}

test_either_side_can_be_suppressed() {
    local rule
    for rule in stream:produce stream:consume; do
        echo "$rule" >rules
        expect_status 0 accel-run --check=stream --suppressions rules ./races read_after_write
    done
}

run_tests
