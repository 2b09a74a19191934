#!/bin/bash
# Tests NVIDIA's libraries that accel-run does not emulate: profiling calls do no harm, and other
# calls are refused by name. Also tests static libraries. Small mocks stand in for all these,
# which are large.
source "$SOURCE_DIR/tests/shell/harness.bash"

test_profiling_does_no_harm() {
    cc -isystem "$CUDA_13/include" "$FIXTURES/profiled.c" "$BUILD_DIR/interpose/libcupti.so.13" \
        -o profiled
    expect_status 0 accel-run ./profiled
    expect_equal "$(uniq -c stdout | xargs)" '3 CUPTI_ERROR_NOT_SUPPORTED 1 CUPTI_SUCCESS'
    expect_equal "$(grep -c 'CUPTI has no GPU to profile' stderr)" 1
}

# expect_refusal SONAME FUNCTION RESULT: the mock library also has a function that returns its
# version.
expect_refusal() {
    local version=${2:0:10}GetVersion
    echo "long $2(void) { return 1; } long $version(void) { return 7; }" |
        cc -xc - -shared -fPIC "-Wl,-soname,$1" -o "$1"
    echo "#include <stdio.h>
long $2(void), $version(void);
int main(int argc, char **argv) { printf(\"%ld\", argc > 1 ? $2() : $version()); }" |
        cc -xc - -xnone "./$1" "-Wl,-rpath,$PWD" -o user

    expect_status 0 accel-run ./user
    expect_equal "$(cat stdout stderr)" 7
    expect_status 99 accel-run ./user work
    expect_equal "$(<stdout)" "$3"
    expect_match stderr "^accel-run: $2 is not supported"
    expect_status 0 accel-run --unpatched ./user work
    expect_equal "$(<stdout)" 1
    expect_status 1 accel-run --inspect ./user
    expect_match stdout "LACKING +the library $1"
}

test_shared_libraries_refuse_by_name() {
    expect_refusal libcudss.so.0 cudssCreate 4
    expect_refusal libcusparseLt.so.0 cusparseLtInit 10
    expect_refusal libcustatevec.so.1 custatevecCreate 7
    expect_refusal libcutensorMg.so.2 cutensorMgCreate 15
    expect_refusal libnvshmem_host.so.3 nvshmem_malloc 0
}

# expect_static_takeover LIBRARY FUNCTION FLAG...: the mock's function fails, and accel-run's works.
expect_static_takeover() {
    cc -D_GNU_SOURCE "-DFUNCTION=$2" "${@:3}" "$FIXTURES/static_library.c" -o named
    cc -D_GNU_SOURCE "-DFUNCTION=$2" "${@:3}" "$FIXTURES/static_library.c" -s -rdynamic -o exported
    strip named -o stripped
    for program in ./named ./exported; do
        expect_status 0 accel-run $program work
        expect_equal "$(cat stdout stderr)" '0 with a handle, helper 7'
        accel-run --inspect $program >stdout || true
        expect_equal "$(grep -c 'linked statically' stdout)" 0
    done

    expect_status 0 accel-run ./stripped
    expect_equal "$(cat stdout stderr)" '-1 without a handle, helper 7'
    expect_status 1 accel-run --inspect ./stripped
    expect_match stdout "LACKING .*$1 is linked statically and stripped"
    expect_status 99 accel-run ./stripped work
    expect_match stdout '^1 without'
    expect_match stderr "stripped is kept from the driver: $1 is linked statically"
}

test_static_libraries_are_taken_over_by_name() {
    local cublas=('-DMARK="CUBLASLT_NVTX_LEVEL"' -DLOOKS_EARLY)
    expect_static_takeover cuBLAS cublasCreate_v2 -DHELPER=cublasCheck "${cublas[@]}"
    expect_static_takeover cuBLAS cublasLtCreate -DHELPER=helper "${cublas[@]}"
    expect_static_takeover cuFFT cufftCreate -DHELPER=cufftCheck '-DMARK="CUFFT_USE_64_BIT_KERNELS"'
}

test_a_programs_own_function_of_such_a_name_runs() {
    cc -D_GNU_SOURCE -DFUNCTION=cublasCreate_v2 -DHELPER=helper "$FIXTURES/static_library.c" -o wrapper
    expect_status 0 accel-run ./wrapper work
    expect_match stdout '^0 without a handle'
}

test_export_tables_are_work_only_for_nvidias_code() {
    echo 'int cuGetExportTable(const void **, const char *);
        int ask(void) { const void *table = ""; return cuGetExportTable(&table, "0123456789abcdef") + !!table; }' >ask.c
    echo 'int ask(void), cudaFree(void *); int main(void) { return cudaFree(0) || ask() != 801; }' >main.c
    local driver=("-L$BUILD_DIR/interpose" -lcuda)
    "$NVCC" main.c ask.c "${driver[@]}" -o asks_itself
    expect_status 0 accel-run ./asks_itself
    expect_equal "$(<stderr)" ''

    cc -shared -fPIC ask.c "${driver[@]}" -Wl,-soname,libnvcuvid.so.1 -o libnvcuvid.so.1
    "$NVCC" main.c -L. -l:libnvcuvid.so.1 "${driver[@]}" -o has_library
    LD_LIBRARY_PATH=. expect_status 99 accel-run ./has_library
    expect_match stderr '^accel-run: cuGetExportTable is not supported'
}

run_tests
