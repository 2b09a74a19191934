#!/bin/bash
# Tests what must hold for every implemented function of the runtime and the driver: the manual
# lists it, some test calls it, and it rejects null arguments.
source "$SOURCE_DIR/tests/shell/harness.bash"

implemented() {
    cat "$SOURCE_DIR"/shim/cuda/{runtime,driver}/implemented.list
}

# calls_in GREP_ARG...: prints the CUDA functions that those files call, as the files spell them.
calls_in() {
    grep -rhoE '\bcu\w+\(' "$@" | tr -d '('
}

test_the_list_of_calls_is_current() {
    "$SOURCE_DIR/scripts/gen/compatibility.py" page
    expect_status 0 diff "$SOURCE_DIR/docs/compatibility.md" page
}

test_each_is_called_by_a_test() {
    implemented | grep -o '^cu\w*' | sort -u >wanted
    {
        # The headers turn a plain name into that of one version, such as cuMemAlloc_v2.
        calls_in "$SOURCE_DIR"/tests/{programs,shell} --exclude-dir releases |
            cc -E -P -xc - -imacros cuda.h -imacros cuda_runtime_api.h -isystem "$CUDA_13/include"
        calls_in "$FIXTURES/releases"
    } | sort -u >called
    expect_match wanted '^cuGraphLaunch$'
    expect_equal "$(comm -23 wanted called | paste -sd' ')" ""
}

test_each_rejects_null_arguments() {
    implemented | grep -vw '1[12]' | grep -o '^cu\w*' >names
    expect_status 0 accel-run python3 "$SOURCE_DIR/tests/shell/fixtures/call_with_nulls.py" names
}

run_tests
