# shellcheck shell=bash
# The linter's rule against a not-supported code that nothing accounts for.
source "$SOURCE_DIR/tests/shell/harness.bash"

rule=$SOURCE_DIR/scripts/lint_refusals.py

test_a_bare_code_is_rejected() {
    cat >bare.c <<'END'
return cudaErrorNotSupported;
return fits ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
#define DECLINE(job) job_fail(job, CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED)
work_not_done(0, "an open parenthesis: ("); status = STATUS_NOT_SUPPORTED;
return /* ONLY_A_QUERY( */ CUFFT_NOT_IMPLEMENTED;
case KIND: return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
END
    expect_status 1 "$rule" bare.c
    expect_equal "$(cut -d : -f 2 stdout | xargs)" '1 2 3 4 5 6'
    expect_match stdout '^bare.c:1: bare cudaErrorNotSupported: .*work_not_done'
}

test_a_code_that_is_accounted_for_or_only_named_passes() {
    cat >fine.c <<'END'
return work_not_done(
    cudaErrorNotSupported, "%s", name(kind));
return refuse_work(CUBLAS_STATUS_NOT_SUPPORTED, "planar layouts");
return NVIDIA_REFUSES_TOO(wide ? CUFFT_NOT_SUPPORTED : CUFFT_SUCCESS);
return ONLY_A_QUERY(NVML_ERROR_NOT_SUPPORTED); /* not CUDA_ERROR_NOT_SUPPORTED */
case cudaErrorNotSupported: return "cudaErrorNotSupported";
[CUPTI_ERROR_NOT_SUPPORTED] = "text",
enum { STATUS_NOT_SUPPORTED = 801 };
if (status == STATUS_NOT_SUPPORTED) retry();
END
    expect_status 0 "$rule" fine.c
}

test_the_linter_applies_the_rule() {
    mkdir -p project/{scripts,shim/libs/cublas}
    cp "$SOURCE_DIR"/scripts/{lint,lint_refusals.py} project/scripts
    git init --quiet project
    echo 'ROW(CUBLAS_STATUS_NOT_SUPPORTED)' >project/shim/libs/cublas/table.def
    expect_status 1 project/scripts/lint shim
    expect_match stdout '^shim/libs/cublas/table.def:1: bare'
    echo 'ROW(ONLY_A_QUERY(CUBLAS_STATUS_NOT_SUPPORTED))' >project/shim/libs/cublas/table.def
    expect_status 0 project/scripts/lint shim
}

run_tests
