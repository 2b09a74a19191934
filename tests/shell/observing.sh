#!/bin/bash
# Tests the ways to observe a run: --trace, --stats, --report, backtraces and --doctor.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

compile_squares 13
link_with static 13 -g squares13.o "$FIXTURES/acts.c" -o acts

test_trace() {
    expect_status 0 accel-run --trace ./acts check query
    expect_equal "$(paste -sd' ' stdout)" "0 801"
    expect_match stderr '^accel-run: \[[0-9]+\] cudaMalloc\(devPtr=0x[0-9a-f]+ -> 0x[0-9a-f]+, size=1024\) = cudaSuccess$'
    expect_match stderr '__cudaLaunchKernel\(.*grid=\(4,1,1\), block=\(64,1,1\)'
    expect_match stderr 'cudaMemcpy\(.*count=1024, kind=cudaMemcpyDeviceToHost\) = cudaSuccess$'
    expect_match stderr 'cudaGLGetDevices\(.*\) = cudaErrorNotSupported$'
}

test_stats() {
    expect_status 0 accel-run --stats --engine interp ./acts check check check _exit
    expect_match stderr '^accel-run: +3 +[0-9]+\.[0-9]{3} +12 +0  void square<int>\(int\*\)$'
    expect_match stderr '^accel-run: peak device memory on device 0: .*allocations: 4$'
}

test_compiled_kernels_are_cached_and_named_for_perf() {
    local map entries
    export XDG_CACHE_HOME=$PWD/cache
    # shellcheck disable=SC2016 # for the inner shell
    ACCEL_PERF_MAP=1 expect_status 0 accel-run --stats --engine jit sh -c 'echo $$ >pid; exec ./acts check'
    expect_match stderr ' 0 +4  void square<int>'
    map=/tmp/perf-$(<pid).map
    mv "$map" names
    expect_match names '^[0-9a-f]+ [0-9a-f]+ void square<int>\(int\*\)$'

    entries=$(ls -i cache/accel-run/kernels)
    expect_status 0 accel-run --stats --engine jit ./acts check
    expect_match stderr ' 0 +4  void square<int>'
    expect_equal "$(ls -i cache/accel-run/kernels)" "$entries"

    truncate -s 100 cache/accel-run/kernels/*
    expect_status 0 accel-run --stats --engine jit ./acts check
    expect_match stderr ' 0 +4  void square<int>'
    expect_equal "$(find cache -type f -size 100c)" ""
}

test_the_cache_serves_a_fresh_copy_of_the_same_build() {
    local entries
    export XDG_CACHE_HOME=$PWD/kept
    expect_status 0 accel-run --engine jit ./acts check
    entries=$(ls -i kept/accel-run/kernels)
    cp "$BUILD_DIR/interpose/accel-compiler" copy
    ACCEL_COMPILER=$PWD/copy expect_status 0 accel-run --stats --engine jit ./acts check
    expect_match stderr ' 0 +4  void square<int>'
    expect_equal "$(ls -i kept/accel-run/kernels)" "$entries"

    # The linker puts the build ID just after the note's header.
    python3 -c 'import pathlib
path, header = pathlib.Path("copy"), b"\3\0\0\0GNU\0"
before, _, after = path.read_bytes().partition(header)
path.write_bytes(before + header + bytes([after[0] ^ 1]) + after[1:])'
    ACCEL_COMPILER=$PWD/copy expect_status 0 accel-run --engine jit ./acts check
    [[ $(ls -i kept/accel-run/kernels) != "$entries" ]] || fail "another build used the same entry"
}

test_stats_say_why_a_kernel_was_not_compiled() {
    ACCEL_COMPILER=$PWD/missing expect_status 0 accel-run --stats --engine jit ./acts check
    expect_match stderr ' 4 +0  void square<int>'
    expect_match stderr '^accel-run: {3,}.*the compiler is not installed'
}

test_report_merges_a_tree_of_processes() {
    local odd=$'a"b\\c\td\xff\xc3\xa9'
    cp acts "$odd"
    # shellcheck disable=SC2016 # for the inner shell
    expect_status 99 accel-run --report report.json sh -c \
        'here=$PWD; ./acts check check & "./$0" fork check work; wait; cd /; "$here/acts"' "$odd"
    expect_equal "$(query report.json 'report["format"], report["exit_status"], report["work_not_done"]')" \
        "(1, 99, True)"
    expect_equal "$(query report.json 'sorted((p["launches"], p["program"], p["refused"]) for p in report["processes"])')" \
        "[(1, './a\"b\\\\c\\td\\ufffd\\xe9', ['cudaGLRegisterBufferObject']), (2, './acts', [])]"
    expect_equal "$(query report.json '{k["name"] for p in report["processes"] for k in p["kernels"]}')" \
        "{'void square<int>(int*)'}"
}

test_report_of_a_run_without_cuda() {
    expect_status 4 accel-run --report=report.json sh -c 'exit 4'
    expect_equal "$(query report.json 'report["exit_status"], report["processes"]')" "(4, [])"
}

test_killed_run_leaves_no_old_report() {
    echo old >report.json
    expect_status 137 accel-run --report report.json sh -c 'kill -KILL $$'
    [[ ! -e report.json ]] || fail "the old report is still there"
}

test_backtraces() {
    local line
    line=$(grep -n '^    cudaGLRegisterBufferObject' "$FIXTURES/acts.c" | cut -d: -f1)
    expect_status 99 accel-run ./acts work
    expect_match stderr "^accel-run:   #0 do_refused_work at .*acts\.c:$line$"
    expect_status 0 accel-run ./acts fault read
    expect_match stderr '^accel-run:   #[0-9] squares_fault at .*squares\.cu:[0-9]+$'
    expect_match stderr '^accel-run:   #[0-9] main at .*acts\.c:[0-9]+$'
}

test_doctor() {
    expect_status 0 accel-run --doctor
    expect_match stdout '^ok +a kernel gives the right result through CUDA 12$'
    expect_match stdout '^ok +a kernel gives the right result through CUDA 13$'

    mkdir -p broken/interpose
    cp "$BUILD_DIR/accel-run" broken
    cp "$BUILD_DIR"/interpose/{libaccel.so.0,libcudart.so.1?,accel-tool,accel-preflight} broken/interpose
    expect_status 1 broken/accel-run --doctor
    expect_match stderr 'the installation is incomplete: .*libaccel-core.so'
}

run_tests
