#!/bin/bash
# Tests accel-run on hosts that are short of address space or of threads.
source "$SOURCE_DIR/tests/shell/harness.bash"

cat >app.cu <<'END'
#include <stdio.h>
__global__ void fill(int *p, int last) {
    volatile int local[8];
    local[last] = blockIdx.x;
    p[(blockIdx.x * blockDim.x + threadIdx.x) % (1 << 20)] = local[last];
}
int main(int argc, char **) {
    int *p, last = 0;
    cudaMalloc(&p, 4 << 20);
    fill<<<argc > 1 ? 0x7fffffff : 4096, 256>>>(p, 7);
    cudaError_t error = cudaMemcpy(&last, p + (1 << 20) - 1, 4, cudaMemcpyDeviceToHost);
    printf("%s %d\n", cudaGetErrorName(error), last);
}
END
"$NVCC" app.cu -o app

# Root is exempt from `ulimit -u`, so a pthread_create that always fails stands in for the limit.
cc -shared -fPIC -x c -o no_threads.so - <<<'int pthread_create(void) { return 11; }'

test_limit_on_address_space() {
    local engine
    for engine in interp jit; do
        expect_status 0 prlimit --as=$((4000000 << 10)) accel-run --threads 8 --engine $engine ./app
        expect_equal "$(<stdout)" "cudaSuccess 4095"
    done
}

test_work_is_done_with_no_threads() {
    local option
    for option in --engine={auto,jit} --streams={async,late}; do
        LD_PRELOAD=$PWD/no_threads.so expect_status 0 timeout 60 accel-run --threads 4 "$option" ./app
        expect_equal "$(<stdout)" "cudaSuccess 4095"
    done
}

test_a_timeout_that_cannot_be_kept_is_named() {
    LD_PRELOAD=$PWD/no_threads.so expect_status 0 accel-run --kernel-timeout 100 ./app
    expect_match stderr '^accel-run: --kernel-timeout cannot end kernels: no thread can be started'
    expect_status 0 accel-run --kernel-timeout 0.2 ./app endless
    expect_match stdout '^cudaErrorLaunchTimeout'
}

run_tests
