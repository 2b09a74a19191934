#!/bin/bash
# Tests --check on kernels for Hopper and Blackwell with planted bugs.
source "$SOURCE_DIR/tests/shell/harness.bash"

build() {
    "$NVCC" -lineinfo -gencode "arch=compute_$2,code=compute_$2" -DCASES="\"tensor_cores/$1.cuh\"" \
        "$FIXTURES/planted/main.cu" -o "$1"
}

build hopper 90a
build blackwell 100a

test_each_bug_for_hopper_is_found_at_its_line_and_not_once_corrected() {
    python3 "$FIXTURES/planted/judge.py" tensor_cores/hopper.cuh ./hopper
}

test_each_bug_for_blackwell_is_found_at_its_line_and_not_once_corrected() {
    python3 "$FIXTURES/planted/judge.py" tensor_cores/blackwell.cuh ./blackwell
}

test_an_endless_wait_says_what_the_barrier_lacks() {
    accel-run ./hopper too_many_bytes_expected >stdout 2>stderr || true
    expect_match stdout 'cudaErrorLaunchTimeout$'
    expect_match stderr '128 waiting at the mbarrier at shared address 0x[0-9a-f]+, whose phase of parity 0 has had 1 of 1 arrivals and 16 bytes fewer than it expects \(.*hopper\.cuh:[0-9]+'
    expect_status 99 accel-run --check ./hopper too_many_arrivals_expected
    expect_match stderr 'deadlock: .* has had 128 of 129 arrivals$'
}

test_tensor_memory_that_is_kept_fails_the_launch() {
    accel-run ./blackwell never_freed >stdout 2>stderr || true
    expect_match stdout 'cudaErrorTensorMemoryLeak$'
}

run_tests
