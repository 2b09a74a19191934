#!/bin/bash
# Tests that a program gets accel-run's version of each NVIDIA library, however it links or loads
# it, until it unpatches.
source "$SOURCE_DIR/tests/shell/harness.bash"

# Each soname, with a function that makes a handle and needs a GPU for that.
libraries=(
    libcublas.so.13:cublasCreate_v2 libcublasLt.so.13:cublasLtCreate libcudnn.so.9:cudnnCreate
    libcusolver.so.12:cusolverDnCreate libcusparse.so.12:cusparseCreate
)

nvidias_file() {
    local file=$CUDA_13/lib/$1
    [[ -f $file ]] || file=$LIBRARY_PATH/$1
    echo "$file"
}

# call FILE:FUNCTION...: prints each function's status.
calls='
import ctypes, sys
handle = ctypes.c_void_p()
for file, name in (argument.split(":") for argument in sys.argv[1:]):
    print(getattr(ctypes.CDLL(file), name)(ctypes.byref(handle)), end=" ")'

test_stand_ins() {
    expect_status 0 accel-run python3 -c "$calls" "${libraries[@]}"
    expect_equal "$(<stdout)" '0 0 0 0 0 '
}

test_nvidias_own_files() {
    local pair by_path=()
    for pair in "${libraries[@]}"; do
        by_path+=("$(nvidias_file "${pair%:*}"):${pair#*:}")
    done
    expect_status 0 accel-run python3 -c "$calls" "${by_path[@]}"
    expect_equal "$(<stdout)$(<stderr)" '0 0 0 0 0 '
}

test_unpatched_stand_ins_forward() {
    local pair real
    for pair in libcublas.so.13:cublasCreate_v2 libcufft.so.12:cufftGetVersion \
        libcurand.so.10:curandGetVersion libnccl.so.2:ncclGetVersion libcudnn.so.9:cudnnGetVersion; do
        real=$(nvidias_file "${pair%:*}")
        LD_LIBRARY_PATH=${real%/*} expect_status 0 accel-run --unpatched python3 -c "$calls" "$pair"
        expect_equal "$(<stdout)" "$(python3 -c "$calls" "$real:${pair#*:}")"
    done
}

test_sonames_of_cuda_12() {
    cc -isystem "$CUDA_13/include" "$FIXTURES/cuda_12_libraries.c" -o app \
        "$BUILD_DIR"/interpose/{lib{cudart,cublas,cublasLt,cupti}.so.12,lib{cufft,cusolver}.so.11}
    expect_status 0 accel-run ./app
    expect_equal "$(<stderr)" ''
}

test_both_sonames_in_one_process() {
    expect_status 0 accel-run python3 -c '
import ctypes
print(*(ctypes.CDLL(f"libcublasLt.so.{major}").cublasLtGetVersion() // 10000 for major in (12, 13)))'
    expect_equal "$(<stdout)" '12 13'
}

# NVRTC opens libnvrtc-builtins by name, and only its own RPATH leads to the matching version.
test_nvrtc_from_a_wheel() {
    expect_status 0 env -u LD_LIBRARY_PATH accel-run python3 -c '
import ctypes, sys
nvrtc, program = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k() {}", b"k.cu", 0, None, None)
assert nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_80")) == 0
cubin, module, kernel = ctypes.create_string_buffer(1 << 20), ctypes.c_void_p(), ctypes.c_void_p()
assert nvrtc.nvrtcGetCUBIN(program, cubin) == 0
driver = ctypes.CDLL("libcuda.so.1")
assert ctypes.CDLL("libcudart.so.13").cudaFree(None) == 0
assert driver.cuModuleLoadData(ctypes.byref(module), cubin) == 0
assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"_Z1kv") == 0
assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
assert driver.cuCtxSynchronize() == 0' "$SOURCE_DIR/.deps/nvrtc/lib/libnvrtc.so.13"
}

# exports FILE PREFIXES
exports() {
    nm -D --defined-only "$1" | grep -oE " [TW] (${2// /|})[A-Z].*" | cut -c 4- | sort
}

# Every face in shim/libs, under each of its sonames that CUDA 13's libraries have.
test_every_export_is_there_with_its_version() {
    local description prefixes sonames soname compared
    for description in "$SOURCE_DIR"/shim/libs/*/face.conf; do
        read -ra sonames < <(sed -n 's/^sonames *= *//p' "$description")
        prefixes=$(sed -n 's/^export_prefix *= *//p' "$description")
        compared=none
        for soname in "${sonames[@]}"; do
            [[ -f $(nvidias_file "$soname") ]] || continue
            exports "$(nvidias_file "$soname")" "$prefixes" >theirs
            expect_equal "$(exports "$BUILD_DIR/interpose/$soname" "$prefixes" | comm -13 - theirs)" ''
            compared=some
        done
        expect_equal "$description: $compared" "$description: some"
    done
}

run_tests
