#!/bin/bash
# Tests the names and strings of error codes against NVIDIA's runtime, which gives them without a
# GPU.
# shellcheck source=tests/shell/harness.bash
source "$SOURCE_DIR/tests/shell/harness.bash"

# compare_with_real TOOLKIT MAJOR
compare_with_real() {
    cc "$FIXTURES/print_errors.c" -I"$1/include" "$1/lib/libcudart.so.$2" -Wl,-rpath,"$1/lib" -o print
    ./print >real
    accel-run ./print >ours
    ! cmp -s real ours || fail "the real runtime answered both runs"
    diff <(cut -f 1,2 real) <(cut -f 1,2 ours)

    # Descriptions need match only for the errors that the device can give.
    grep -oP 'STATUS_\w+ = \K\d+' "$SOURCE_DIR/shim/device/status.h" | sed 's/.*/^&\t/' >codes
    diff <(grep -f codes real) <(grep -f codes ours)
    expect_match ours $'^700\tcudaErrorIllegalAddress\t'
}

test_cuda_12() {
    compare_with_real "$CUDA_12" 12
}

test_cuda_13() {
    compare_with_real "$CUDA_13" 13
}

run_tests
