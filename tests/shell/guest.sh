#!/bin/bash
# Tests that accel-run does not disturb programs that never use CUDA, and that its libraries export
# only what they should.
source "$SOURCE_DIR/tests/shell/harness.bash"

libraries=$BUILD_DIR/interpose

# same_under_accel_run COMMAND...
same_under_accel_run() {
    local status=0
    "$@" >expected_stdout 2>expected_stderr || status=$?
    [[ -s expected_stdout ]] || fail "$* printed nothing"
    expect_status $status accel-run "$@"
    cmp stdout expected_stdout
    cmp stderr expected_stderr
}

test_shell_python_and_make() {
    same_under_accel_run bash -c 'echo a | tr a b; (exit 3); echo $?; ls /proc/self/fd; exit 5'
    same_under_accel_run python3 -c '
import multiprocessing, os, ssl
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]), os.system("exit 1"))'
    printf 'all:\n\t@echo made\n\t@false\n' >Makefile
    same_under_accel_run make
}

test_no_threads_handlers_or_core() {
    same_under_accel_run grep -E '^(Threads|SigBlk|SigIgn|SigCgt):' /proc/self/status
    expect_status 0 accel-run cat /proc/self/maps
    expect_match stdout libaccel.so
    expect_no_match stdout 'libaccel-core|libcudart|libzstd|libunwind'
}

test_exceptions_and_sanitizers() {
    c++ "$FIXTURES/throws.cpp" -o throws
    same_under_accel_run ./throws
    c++ -fsanitize=address "$FIXTURES/throws.cpp" -o throws
    same_under_accel_run ./throws
    expect_status 1 accel-run ./throws overrun
    expect_match stderr 'AddressSanitizer: heap-buffer-overflow'
}

exports() {
    nm -D --defined-only "$1" | awk '$2 != "A" { print $3 }' | LC_ALL=C sort
}

test_exports_of_our_own_libraries() {
    expect_equal "$(exports "$libraries/libaccel-core.so")" accel_core
    diff <(exports "$libraries/libaccel.so.0") - <<'END'
_Exit
__asan_default_options
__fxstatat
__fxstatat64
__gmon_start__
__lxstat
__lxstat64
__open64_2
__open_2
__openat64_2
__openat_2
__sysv_signal
__xstat
__xstat64
_exit
accel_device_count
accel_empty_cache
accel_is_patched
accel_memory_stats
accel_patch_cuda
accel_private_caller_needs_export_table
accel_private_exclusively
accel_private_initial_value
accel_reset_accumulated_memory_stats
accel_reset_peak_memory_stats
accel_symbols
accel_unpatch_cuda
access
closedir
eaccess
euidaccess
execl
execle
execlp
execv
execve
execveat
execvp
execvpe
faccessat
fexecve
fopen
fopen64
fstatat
fstatat64
getxattr
lgetxattr
listxattr
llistxattr
lstat
lstat64
open
open64
openat
openat64
opendir
popen
posix_spawn
posix_spawnp
quick_exit
readdir
readdir64
rewinddir
scandir
scandir64
sigaction
signal
stat
stat64
statx
syscall
system
END
    expect_equal "$(objdump -p "$libraries/libaccel.so.0" | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }')" libc.so.6
}

# listed MAJOR SONAME
listed() {
    awk -v major="$1" -v node="@@$2" '!/^#/ && $0 ~ " " major "( |$)" {
        print $1 node
        for (i = 2; i <= NF; i++) if ($i ~ /^pt(sz|ds)$/) print $1 "_" $i node
    }' "$SOURCE_DIR/shim/cuda/runtime/exports.list" | LC_ALL=C sort
}

test_stand_ins_export_the_list_and_all_that_the_real_ones_do() {
    local real soname
    for real in "$CUDA_12/lib/libcudart.so.12" "$CUDA_13/lib/libcudart.so.13"; do
        soname=${real##*/}
        diff <(exports "$libraries/$soname" | grep -v ^accel_private_stand_in@) <(listed "${soname##*.}" "$soname")
        expect_equal "$(LC_ALL=C comm -13 <(exports "$libraries/$soname") <(exports "$real"))" ""
    done
}

test_every_function_in_a_layout_is_listed() {
    local layout major
    for layout in "$SOURCE_DIR"/interpose/layouts/*.layout; do
        major=$(basename "$layout" | cut -d. -f1)
        expect_equal "$(awk '/^[0-9a-f]+ (__)?cuda/ { print $2 "@@" }' "$layout" | LC_ALL=C sort |
            LC_ALL=C comm -23 - <(listed "$major" ""))" ""
    done
}

# One assembly file without a .note.GNU-stack section would make the host's stacks executable.
test_no_library_asks_for_an_executable_stack() {
    expect_status 0 readelf --program-headers --wide "$BUILD_DIR"/interpose/{libaccel.so.0,libaccel-core.so,libcuda.so.1}
    expect_equal "$(grep -c 'GNU_STACK.* RW ' stdout)" 3
}

run_tests
