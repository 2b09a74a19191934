# shellcheck shell=bash
# Tests the project's own linters: scripts/lint_refusals.py, which rejects a not-supported code that
# nothing accounts for, and scripts/lint_layers.py, which enforces layers.txt and keeps assembly in
# the folders of a port.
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

# layered_project NAME: makes a tree that obeys its layers.txt, and enters it.
layered_project() {
    mkdir -p "$1"/{scripts,top,faces/{a,b},base}
    cd "$1" || return
    git init --quiet
    cp "$SOURCE_DIR/scripts/lint_layers.py" scripts
    printf '%s\n' '# From the top.' 'top' 'faces/*  # several folders' 'base' >layers.txt
    printf '#include %s\n' '<stdio.h>' '"faces/a/a.h"' '"generated.h"' '"top.h"' >top/top.c
    printf '#include %s\n' '"base/base.h"' '"faces/b/b.h"' >faces/a/a.h
    touch top/top.h faces/b/b.h base/base.h
}

test_a_tree_that_obeys_its_layers_passes() {
    layered_project clean
    expect_status 0 scripts/lint_layers.py
    expect_equal "$(<../stdout)" ''
}

test_an_upward_include_is_rejected_however_it_is_spelt() {
    layered_project upward
    printf '#include %s\n' '"top/top.h"' '"../top/top.h"' '<top/top.h>' >base/base.c
    cd base || return
    expect_status 1 ../scripts/lint_layers.py
    expect_equal "$(<../../stdout)" \
        "$(printf 'base/base.c:%s: top/top.h is not below base in layers.txt\n' 1 2 3)"
}

test_a_cycle_within_a_starred_row_is_rejected() {
    layered_project cycle
    echo '#include "faces/a/a.h"' >faces/b/b.c
    expect_status 1 scripts/lint_layers.py
    expect_match ../stdout '^folders include each other: .*faces/a -> faces/b'
}

test_a_folder_without_a_row_is_rejected() {
    layered_project rowless
    mkdir base/extra
    touch base/extra/extra.c
    expect_status 1 scripts/lint_layers.py
    expect_equal "$(<../stdout)" 'base/extra: has no row in layers.txt'
}

test_a_41st_file_in_a_folder_is_rejected() {
    layered_project crowded
    touch base/{2..40}.c
    expect_status 0 scripts/lint_layers.py
    touch base/41.c
    expect_status 1 scripts/lint_layers.py
    expect_match ../stdout '^base: 41 files, where 40 is the most'
}

test_assembly_and_intrinsics_are_only_for_the_folders_of_a_port() {
    layered_project ported
    mkdir -p arch/x86_64 top/x86_64
    printf '%s\n' top/x86_64 arch/x86_64 >>layers.txt
    cat >arch/x86_64/specific.h <<'END'
#include <immintrin.h>
#include <cpuid.h>
__asm__(".text");
    if (spins) asm("pause");
#define PAUSE() __asm__ __volatile__("pause")
    __builtin_ia32_pause();
    call_intrinsic(e, "llvm.x86.sse2.pause");
void renamed(void) __asm__("only_a_label");
END
    cp arch/x86_64/specific.h top/x86_64
    touch top/x86_64/stubs.S
    expect_status 0 scripts/lint_layers.py

    mv top/x86_64/* base
    expect_status 1 scripts/lint_layers.py
    expect_equal "$(grep ^base/specific.h ../stdout | cut -d : -f 2 | xargs)" '1 2 3 4 5 6 7'
    expect_match ../stdout "^base/specific.h:3: inline assembly belongs in a port's folder"
    expect_match ../stdout '^base/stubs.S: assembly'
}

run_tests
