#!/bin/bash
# Tests loading device code through the driver in each of its formats, and what happens when the
# code is empty or cannot be loaded.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/driver.bash"

test_kernel_that_is_empty_on_a_gpu_too() {
    write_ptx
    sed /^st/d k.ptx >empty.ptx
    expect_status 0 run_file empty.ptx
    expect_equal "$(<stderr)" ''

    # Programs probe a GPU with such a kernel, whatever their PTX is for.
    local ptx
    echo 'extern "C" __global__ void k(int *p) {}' >probe.cu
    for ptx in 75 120; do
        "$NVCC" -fatbin probe.cu -o k.fatbin -gencode arch=compute_80,code=sm_80 \
            -gencode "arch=compute_$ptx,code=compute_$ptx"
        ACCEL_ARCH=80 expect_status 0 run_file k.fatbin
    done
}

# build_for_80 FILE FLAG...: a kernel that does something only on that GPU.
build_for_80() {
    printf '%s\n' 'extern "C" __global__ void k(int *p) {' '#if __CUDA_ARCH__ == 800' '*p = 7;' \
        '#endif' '}' >only_80.cu
    "$NVCC" -fatbin only_80.cu -o "$@"
}

test_kernel_that_is_empty_in_another_gpus_ptx_fails_the_run() {
    local ptx
    for ptx in 75 120; do
        build_for_80 k.fatbin -gencode arch=compute_80,code=sm_80 -gencode "arch=compute_$ptx,code=compute_$ptx"
        ACCEL_ARCH=80 expect_status 99 run_file k.fatbin
        expect_match stderr "kernel k is empty in its PTX, which is for compute_$ptx and not for this sm_80"
    done
    local body
    for body in 'x = 0;' '__trap();' 'if (threadIdx.x) __trap();'; do
        printf '%s\n' '__device__ int x; extern "C" __global__ void k() {' '#if __CUDA_ARCH__ == 800' \
            "$body" '#endif' '}' >bare.cu
        "$NVCC" -fatbin bare.cu -gencode arch=compute_80,code=sm_80 -gencode arch=compute_75,code=compute_75 -o k.fatbin
        expect_status 99 run_file k.fatbin
    done

    # This kernel does nothing on a GPU either.
    build_for_80 k.fatbin -arch=sm_75
    expect_status 0 run_file k.fatbin
    build_for_80 k.fatbin -arch=sm_80
    expect_status 0 run_file k.fatbin
    expect_equal "$(<stdout)" 7
}

test_code_that_only_we_cannot_load_fails_the_run() {
    write_ptx
    sed 's/^ret;/.reg .b64 q; mov.u64 q, %current_graph_exec;/' k.ptx >lacking.ptx
    expect_status 99 run_file lacking.ptx
    expect_match stderr 'cannot load device code: .*current_graph_exec'

    # A GPU refuses a whole module for one bad kernel, and a program may expect that.
    { cat k.ptx && echo '.entry bad() { .reg .b32 a; .reg .b64 q; add.u32 a, a, q; }'; } >bad.ptx
    expect_status 0 run_file bad.ptx
    expect_equal "$(<stdout)" 218
    expect_status 0 run_file missing.ptx
    expect_equal "$(<stdout)$(<stderr)" 301
}

# Prints the result of a launch of 1,024 threads, with no ptxas on PATH to count its registers.
launch_widely() {
    accel-run env PATH=/nowhere "$(python3 -c 'import sys; print(sys.executable)')" -c '
import sys
from ctypes import CDLL, byref, c_void_p, pointer
cuda, context, module, kernel, out = CDLL("libcuda.so.1"), *(c_void_p() for _ in range(4))
print(cuda.cuInit(0) or cuda.cuCtxCreate_v2(byref(context), 0, 0)
    or cuda.cuModuleLoad(byref(module), sys.argv[1].encode())
    or cuda.cuModuleGetFunction(byref(kernel), module, b"k") or cuda.cuMemAlloc_v2(byref(out), 1 << 20)
    or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1024, 1, 1, 0, None, pointer(pointer(out)), None))' "$1"
}

test_only_a_recorded_count_of_registers_refuses_a_launch() {
    cat >heavy.cu <<'END'
extern "C" __global__ void k(volatile double *p) {
    double a[60];
    for (int i = 0; i < 60; i++) a[i] = p[i * 1024 + threadIdx.x];
    for (int i = 0; i < 60; i++) p[i * 1024 + threadIdx.x] = a[59 - i];
}
END
    local case
    for case in '701 -fatbin -arch=sm_80' '701 -cubin -lineinfo -arch=sm_80' '0 -ptx -arch=sm_80' \
        '0 -fatbin -arch=sm_80 -maxrregcount=64'; do
        # shellcheck disable=SC2086 # these are several flags
        "$NVCC" ${case#* } heavy.cu -o heavy.code
        expect_status 0 launch_widely heavy.code
        expect_equal "$(<stdout)" "${case%% *}"
    done
}

test_what_triton_is_given_for_a_cubin_runs() {
    write_ptx
    # shellcheck disable=SC2016 # accel-run sets the variable
    accel-run sh -c '"$TRITON_PTXAS_PATH" -lineinfo -v --gpu-name=sm_80 k.ptx -o k.ptx.o'
    expect_status 0 run_file k.ptx.o
    expect_equal "$(<stdout)" 4242
}

test_pytorch_without_ptx_is_told_which_build_to_install() {
    echo '__global__ void k() {} extern "C" void launch() { k<<<1, 1>>>(); }' >k.cu
    "$NVCC" -shared -Xcompiler -fPIC -gencode arch=compute_80,code=sm_80 k.cu -o libtorch_cuda.so
    expect_status 99 accel-run python3 -c 'import ctypes; ctypes.CDLL("./libtorch_cuda.so").launch()'
    expect_match stderr 'PyTorch has no PTX, only sm_80.*conda install -c conda-forge'
}

test_text_as_people_save_it() {
    write_ptx
    { printf '\xef\xbb\xbf\n\t' && sed 's/$/\r/' k.ptx; } >windows.ptx
    for file in k.ptx windows.ptx; do
        expect_status 0 run_file $file
        expect_equal "$(<stdout)" 4242
    done
}

test_cubins() {
    write_ptx
    "$NVCC" -arch=sm_80 -cubin k.ptx -o bare.cubin
    expect_status 99 run_file bare.cubin
    expect_equal "$(<stdout)" 209
    expect_match stderr 'under accel-run or with -lineinfo'

    accel-run "$NVCC" -arch=native -cubin k.ptx -o native.cubin
    expect_status 0 run_file native.cubin
    expect_equal "$(<stdout)" 4242

    head -c 1000 native.cubin >cut.cubin
    expect_status 0 run_file cut.cubin
    expect_equal "$(<stdout)" 200
}

run_tests
