#!/bin/bash
# Quirks: what accel-run does for particular applications, and how the user overrides it.
source "$SOURCE_DIR/tests/shell/harness.bash"

unset GGML_CUDA_DISABLE_FUSION NVCC_APPEND_FLAGS CUPY_CACHE_DIR USE_PYTORCH_KERNEL_CACHE "${!TRITON_@}"
unset XLA_FLAGS
"$NVCC" -Xcompiler -fPIC -c "$FIXTURES/ggml_build.cu" -o affected.o
"$NVCC" affected.o -Xlinker -s -o affected
"$NVCC" affected.o -shared -o libaffected.so
cp libaffected.so libsecond.so
"$NVCC" -DFIXED -Xcompiler -fPIC -shared "$FIXTURES/ggml_build.cu" -o libfixed.so
"$NVCC" -DEARLY "$FIXTURES/ggml_build.cu" -o early
"$NVCC" "$FIXTURES/xla_build.cu" -o xla
load='import ctypes, sys; [ctypes.CDLL(path).print_setting() for path in sys.argv[1:]]'

# expect_setting OUTPUT NOTICES ARG...: what the builds of ggml print, and how often accel-run speaks.
expect_setting() {
    expect_status 0 accel-run "${@:3}"
    expect_equal "$(paste -sd' ' stdout), $(wc -l <stderr)" "$1, $2"
}

test_affected_ggml_has_fusion_disabled_and_is_told_once() {
    expect_setting 1 1 ./affected
    expect_match stderr '^accel-run: affected .*GGML_CUDA_DISABLE_FUSION=1; --no-quirks ggml-fusion'
    expect_setting 'unset 1 1' 1 python3 -c "$load" ./libfixed.so ./libaffected.so ./libsecond.so
    expect_match stderr '^accel-run: libaffected.so '
}

test_other_programs_keep_fusion() {
    expect_setting unset 0 python3 -c "$load" ./libfixed.so
    expect_setting unset 0 ./early
    expect_status 1 accel-run printenv GGML_CUDA_DISABLE_FUSION
}

test_users_own_values_win() {
    GGML_CUDA_DISABLE_FUSION=0 expect_setting 0 0 ./affected
    local name
    expect_status 0 accel-run printenv ACCEL_ADDED
    expect_match stdout 'CUPY_CACHE_DIR .*TRITON_PTXAS_PATH .*USE_PYTORCH_KERNEL_CACHE'
    for name in $(<stdout); do
        expect_equal "$(env "$name=mine" accel-run printenv "$name")" mine
    done
}

test_a_child_decides_afresh_about_fusion() {
    local start='import ctypes, subprocess, sys; ctypes.CDLL("./libaffected.so"); subprocess.run(sys.argv[1:])'
    expect_setting unset 1 python3 -c "$start" python3 -c "$load" ./libfixed.so
    expect_setting 1 2 python3 -c "$start" ./affected
    expect_setting '' 1 python3 -c "$start" env ACCEL_DISABLE=1 printenv GGML_CUDA_DISABLE_FUSION
    expect_setting unset 1 python3 -c "$start" "$BUILD_DIR/accel-run" --no-quirks ggml-fusion ./affected
    GGML_CUDA_DISABLE_FUSION=1 expect_setting 1 0 python3 -c "$start" ./early
}

test_tuning_by_timing_is_switched_off_unless_the_user_asks_for_it() {
    local off=--xla_gpu_autotune_level=0 xla=(--no-quirks xla-products ./xla)
    expect_setting "[$off ] []" 0 "${xla[@]}" XLA_FLAGS
    XLA_FLAGS=--mine expect_setting "[$off --mine] [--mine]" 0 "${xla[@]}" XLA_FLAGS
    XLA_FLAGS=${off%0}4 expect_setting "[${off%0}4] [${off%0}4]" 0 "${xla[@]}" XLA_FLAGS
    XLA_FLAGS=flags.txt expect_setting '[flags.txt] [flags.txt]' 0 ./xla XLA_FLAGS
    XLA_FLAGS=--mine expect_setting '[--mine] [--mine]' 0 \
        --no-quirks xla-autotune,xla-products ./xla XLA_FLAGS
    expect_setting '[0] []' 0 "${xla[@]}" TF_CUDNN_USE_AUTOTUNE
    TF_CUDNN_USE_AUTOTUNE=1 expect_setting '[1] [1]' 0 "${xla[@]}" TF_CUDNN_USE_AUTOTUNE
}

test_xla_is_told_once_that_it_uses_cublas_unless_the_user_asks_for_triton() {
    local tuning=--xla_gpu_autotune_level=0 triton=--xla_gpu_enable_triton_gemm
    expect_setting "[$triton=false $tuning ] []" 1 ./xla XLA_FLAGS
    expect_match stderr "^accel-run: xla .*cuBLAS.*XLA_FLAGS=$triton=false; --no-quirks xla-products"
    XLA_FLAGS=$triton=true expect_setting "[$tuning $triton=true] [$triton=true]" 0 ./xla XLA_FLAGS
}

test_a_nested_run_replaces_our_values_but_not_the_users() {
    local inner=$BUILD_DIR/accel-run
    expect_status 0 accel-run env XDG_CACHE_HOME=/inner "$inner" printenv CUPY_CACHE_DIR
    expect_equal "$(<stdout)" /inner/accel-run/cupy
    expect_status 0 accel-run env CUPY_CACHE_DIR=mine "$inner" printenv CUPY_CACHE_DIR
    expect_equal "$(<stdout)" mine
    expect_status 0 accel-run "$inner" --no-quirks all env
    expect_no_match stdout 'TRITON|CUPY'
}

test_a_users_value_reaches_cleared_and_disabled_children() {
    local child
    for child in -i ACCEL_DISABLE=1; do
        TRITON_PTXAS_PATH=mine expect_status 0 accel-run env "$child" printenv TRITON_PTXAS_PATH
        expect_equal "$(<stdout)" mine
    done
}

test_quirks_can_be_switched_off() {
    expect_setting unset 0 --no-quirks ggml-fusion ./affected
    expect_status 0 accel-run --no-quirks triton-ptxas --no-quirks cupy-cache,numba-cache env
    expect_no_match stdout '^(TRITON_PTXAS|CUPY)'
    expect_match stdout '^TRITON_CACHE_DIR='
    ACCEL_NO_QUIRKS=all expect_status 1 accel-run printenv ACCEL_ADDED
    expect_status 125 accel-run --no-quirks fusion true
    expect_match stderr "^accel-run: --no-quirks 'fusion'.*some of .*ggml-fusion"
}

test_thrusts_unwritten_index_is_excused() {
    "$NVCC" "$FIXTURES/unwritten_index.cu" -o unwritten_index
    expect_status 0 accel-run --check=init ./unwritten_index
    expect_status 99 accel-run --check=init --no-quirks thrust-merge ./unwritten_index
    expect_match stderr 'found a bug'
}

run_tests
