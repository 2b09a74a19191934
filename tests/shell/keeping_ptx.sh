#!/bin/bash
# Tests that what NVIDIA's compilers build under accel-run keeps its PTX.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/driver.bash"

tools=${NVCC%/*}
write_ptx
cat >app.cu <<'END'
__global__ void set(int *p) {
#ifdef __CUDA_ARCH__
    *p = __CUDA_ARCH__;
#endif
}
extern "C" int printf(const char *, ...);
int main() { int *p; cudaMallocManaged(&p, 4); set<<<1, 1>>>(p); cudaDeviceSynchronize(); printf("%d", *p); }
END

expect_runs() {
    expect_status 0 run_file "$1"
    expect_equal "$(<stdout)$(<stderr)" 4242
}

test_ptxas_however_it_is_started() {
    ln -s "$tools/ptxas" assembler
    accel-run python3 -c '
import os, subprocess, sys
subprocess.run([sys.argv[1], "-arch=sm_80", "k.ptx", "-o", "no environment é"], env={}, check=True)
assert os.system("./assembler --gpu-name sm_80 --output-file=by_shell k.ptx") == 0
os.waitpid(os.posix_spawn(sys.argv[1], ["x", "k.ptx", "-arch", "sm_80"], {}), 0)' "$tools/ptxas"
    expect_runs 'no environment é'
    expect_runs by_shell
    expect_runs elf.o
}

test_ptxas_wherever_its_input_and_output_are() {
    sed '' k.ptx | accel-run "$tools/ptxas" -arch=sm_80 - -o /dev/stdout | cat >piped
    expect_runs piped
    accel-run "$CUDA_12/bin/ptxas" -arch=sm_80 -ias "$(grep -v // k.ptx | sed '4a .reg .b64 %a;')" -o string
    expect_runs string
    echo '-arch=sm_80 k.ptx -o "from file"' >options
    accel-run "$tools/ptxas" --options-file options
    expect_runs 'from file'
}

test_ptxas_fails_as_it_does_alone() {
    sed s/st.u32/st.u33/ k.ptx >bad.ptx
    expect_status 255 accel-run "$tools/ptxas" -arch=sm_80 bad.ptx -o bad.cubin
    expect_match stderr '^ptxas bad.ptx, line 7'
    expect_no_match stderr accel
    expect_equal "$(accel-run "$tools/ptxas" --version)" "$("$tools/ptxas" --version)"
}

# The product is 1 + 2^-11 + 2^-24, and its last bit is lost unless it is fused with the sum.
test_ptxas_is_told_not_to_fuse() {
    sed 's/^st.*/.reg .f32 %x; .reg .b32 %n; st.volatile.f32 [%a], 0f3F800800; ld.volatile.f32 %x, [%a];\
mul.f32 %x, %x, %x; add.f32 %x, %x, 0fBF801000; mov.b32 %n, %x; st.u32 [%a], %n;/' k.ptx >sum.ptx
    accel-run "$tools/ptxas" -arch=sm_80 sum.ptx -o fused
    expect_equal "$(run_file fused)" $((0x33800000))
    accel-run "$tools/ptxas" -arch=sm_80 --fmad false sum.ptx -o unfused
    expect_equal "$(run_file unfused)" 0
}

test_nvlink() {
    sed 's/^.visible/.extern .func (.param .b32 r) f();\n&/
        s/^st.*/.reg .b32 %n; .param .b32 r; call (r), f; ld.param.b32 %n, [r]; st.u32 [%a], %n;/' k.ptx >caller.ptx
    { head -n 3 k.ptx && echo '.visible .func (.param .b32 r) f() { st.param.b32 [r], 4242; ret; }'; } >callee.ptx
    accel-run "$tools/ptxas" -arch=sm_80 -c caller.ptx -o caller.cubin
    accel-run "$tools/ptxas" -arch=sm_80 -c callee.ptx -o callee.cubin
    accel-run "$tools/nvlink" -arch=sm_80 caller.cubin callee.cubin -o linked.cubin
    expect_runs linked.cubin
    accel-run "$NVCC" -arch=sm_80 -dlink -fatbin caller.cubin callee.cubin -o linked.fatbin
    expect_runs linked.fatbin
}

test_a_program_that_is_named_after_the_bus_is_no_linker() {
    cp /bin/sh nvlink-bandwidth
    accel-run ./nvlink-bandwidth -c 'echo $$' >process &
    wait $!
    expect_equal "$(<process)" $!
}

# These are the flags of CMake's 90-real.
test_nvcc_for_machine_code_only() {
    accel-run "$NVCC" '--generate-code=arch=compute_90,code=[sm_90]' app.cu -o real
    expect_status 0 accel-run ./real
    expect_equal "$(<stdout)$(<stderr)" 900
}

test_nvcc_for_link_time_optimisation_only() {
    mkdir temporary
    echo 'extern "C" __global__ void k(int *p) { *p = 4242; }' >k.cu
    TMPDIR=$PWD/temporary accel-run "$NVCC" -gencode arch=compute_80,code=lto_80 -fatbin -rdc=true k.cu
    expect_equal "$(ls temporary)" ''
    expect_runs k.fatbin
}

test_code_that_has_ptx_anyway_is_unchanged() {
    "$NVCC" -arch=sm_80 -fatbin k.ptx -o outside.fatbin
    accel-run "$NVCC" -arch=sm_80 -fatbin k.ptx -o inside.fatbin
    cmp outside.fatbin inside.fatbin
}

test_it_can_be_switched_off() {
    accel-run --no-quirks nvcc-native "$NVCC" -arch=native -cubin k.ptx -o bare.cubin
    expect_status 99 run_file bare.cubin
}

run_tests
