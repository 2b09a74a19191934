#!/bin/bash
# Tests the threads of cuBLAS and cuDNN: where none can be started, and where the caller is pinned.
source "$SOURCE_DIR/tests/shell/harness.bash"

c++ -isystem "$CUDA_13/include" "$FIXTURES/large_products.cpp" -o products -L"$CUDA_13/lib" \
    -Wl,--allow-shlib-undefined -l:lib{cudnn.so.9,cublas.so.13,cudart.so.13}

# Root is exempt from `ulimit -u`, so a pthread_create that always fails stands in for the limit.
cc -shared -fPIC -x c -o no_threads.so - <<<'int pthread_create(void) { return 11; }'

test_with_threads() {
    expect_status 0 accel-run --threads 4 ./products
    expect_equal "$(<stdout)" '512 14400'
}

test_with_no_threads() {
    LD_PRELOAD=$PWD/no_threads.so expect_status 0 timeout 60 accel-run --threads 4 ./products
    expect_equal "$(<stdout)" '512 14400'
}

test_threads_do_not_share_the_core_of_a_pinned_caller() {
    cc -shared -fPIC "$FIXTURES/pinning.c" -o pinning.so
    local cpus
    cpus=$(python3 -c 'import os; print(len(os.sched_getaffinity(0)))')
    # shellcheck disable=SC2016 # the inner shell expands it
    expect_status 0 accel-run --threads 4 sh -c 'LD_PRELOAD=$LD_PRELOAD:./pinning.so exec ./products'
    expect_equal "$(sort -u stdout | paste -sd,)" "512 14400,main 1,other $cpus"
}

run_tests
