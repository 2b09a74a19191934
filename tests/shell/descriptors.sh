#!/bin/bash
# Tests the libraries' calls on descriptors against NVIDIA's own libraries, which answer those calls
# without a GPU.
source "$SOURCE_DIR/tests/shell/harness.bash"

trials=$FIXTURES/descriptors
seeds=1000
# The libraries are the toolkit's, or else those of the wheels, which LIBRARY_PATH and CPATH name.
c++ -std=c++17 -w -isystem "$CUDA_13/include" "$trials"/*.cpp -o descriptors -L"$CUDA_13/lib" \
    -Wl,--allow-shlib-undefined -l:lib{cudnn.so.9,cusparse.so.12,cublas.so.13,cublasLt.so.13} \
    -l:lib{cusolver.so.12,cufft.so.12,curand.so.10,nccl.so.2}

# cuSPARSE and cuSOLVER need nvJitLink to load, which their wheels lack. No descriptor calls it.
nvidias=$CUDA_13/lib
[[ -f $nvidias/libcusparse.so.12 ]] || nvidias=$LIBRARY_PATH
nm -Du "$nvidias"/lib{cusparse,cusolver}.so.12 | grep -o '\w*nvJitLink\w*@' | sort -u |
    sed 's/\(.*\)@/void \1(void) { __builtin_trap(); }/' |
    cc -shared -fPIC -x c - -Wl,-soname,libnvJitLink.so.13,--default-symver -o libnvJitLink.so.13
LD_LIBRARY_PATH=$CUDA_13/lib:$LIBRARY_PATH:$PWD ./descriptors theirs $seeds &>complaints ||
    { tail complaints >&2 && exit 1; }

test_only_the_listed_differences() {
    expect_status 99 accel-run ./descriptors ours $seeds
    expect_equal "$(grep -c 'is not supported yet' stderr)" 3
    expect_status 0 python3 "$trials/compare.py" theirs ours "$trials/differences.txt"
}

test_a_listed_difference_may_not_vanish() {
    expect_status 1 python3 "$trials/compare.py" theirs theirs "$trials/differences.txt"
    expect_match stdout '^listed, but now agrees: '
}

run_tests
