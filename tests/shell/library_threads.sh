#!/bin/bash
# Tests that cuBLAS and cuDNN finish their work on a host where no thread can be started.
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

run_tests
