#!/bin/bash
# Tests that a run in which work was not done never ends with status 0, wherever in the process tree
# that happens.
# shellcheck disable=SC2016 # for inner shells
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

compile_squares 13
link_with static 13 squares13.o "$FIXTURES/acts.c" -o acts
link_with shared 13 -shared squares13.o -o libsquares.so
cc -D_GNU_SOURCE "$FIXTURES/launcher.c" -o launcher
mkdir records
export TMPDIR=$PWD/records

test_refused_work() {
    expect_status 99 accel-run ./acts work work check
    expect_equal "$(<stdout)" 0
    expect_equal "$(grep -c '^accel-run: cudaGLRegisterBufferObject is not supported' stderr)" 1
}

test_refused_query() {
    expect_status 0 accel-run ./acts query
    expect_equal "$(<stdout)" 801
    expect_equal "$(<stderr)" ''
    expect_status 3 accel-run ./acts query exit_3
    expect_match stderr '^accel-run: cudaGLGetDevices is not supported yet, which may be why acts failed'
}

test_library_that_needs_a_gpu() {
    echo '#include <dlfcn.h>
__attribute__((constructor)) int create(void) { return !dlopen("libcuda.so.1", RTLD_NOW); }' |
        cc -xc - -shared -fPIC -Wl,-soname,libnvinfer.so.10 -o infer.so
    expect_status 0 accel-run python3 -c 'import ctypes; ctypes.CDLL("./infer.so")'
    expect_status 99 accel-run python3 -c 'import ctypes; ctypes.CDLL("./infer.so").create()'
    expect_match stderr '^accel-run: libnvinfer.so.10 is not supported'
}

test_every_way_of_exiting() {
    expect_status 99 accel-run ./acts work _exit
    expect_status 99 accel-run ./acts work _Exit
    expect_status 99 accel-run ./acts work quick_exit
    expect_status 99 accel-run ./acts work_at_exit
    expect_status 99 accel-run --threads 2 --engine jit ./acts check work pthread_exit
    expect_status 3 accel-run ./acts work exit_3
}

test_fault_counts_until_it_is_read() {
    expect_status 99 accel-run ./acts fault
    expect_status 99 accel-run sh -c './acts fault _exit; true'
    expect_status 0 accel-run ./acts fault read
    expect_status 0 accel-run sh -c './acts fault read; true'
}

test_failure_of_a_child() {
    expect_status 99 accel-run ./acts fork work _exit
    expect_equal "$(<stdout)" "child 99"
    expect_status 99 accel-run python3 -c 'import subprocess; subprocess.run(["./acts", "work"])'
}

test_failure_stays_out_of_siblings_and_children() {
    expect_status 99 accel-run sh -c './acts work; echo $?; ./acts check; echo $?'
    expect_equal "$(paste -sd' ' stdout)" "99 0 0"
    expect_status 99 accel-run ./acts work fork
    expect_equal "$(<stdout)" "child 0"
}

test_failure_survives_exec() {
    expect_status 99 accel-run sh -c './acts work; exec true'
}

test_nested_runs() {
    expect_status 99 accel-run sh -c 'accel-run sh -c "./acts work; true"; echo $?; accel-run true; echo $?'
    expect_equal "$(paste -sd' ' stdout)" "99 0"
}

test_nested_run_that_is_killed_or_takes_over() {
    expect_status 99 accel-run sh -c 'accel-run sh -c "./acts work; kill -KILL \$\$"; true'
    expect_status 99 accel-run sh -c './acts work; exec accel-run true'
}

# For an inner shell: sets `record` to the path of the run's record.
find_record='record=${ACCEL_RUN#*:*:}; record=${record%%:*}'

test_nothing_is_left_behind() {
    expect_status 99 accel-run sh -c "$find_record"'; echo "${record%/*}"; ./acts work; ./acts fault; true'
    expect_equal "$(ls -A records)" ""
    [[ ! -e $(<stdout) ]] || fail "the record is still there"

    expect_status 137 accel-run sh -c "$find_record"'; echo "${record%/*}"; ./acts work; kill -KILL $$'
    accel-run true
    [[ ! -e $(<stdout) ]] || fail "the next run has not removed a killed one's record"
}

test_record_is_hidden_from_other_users() {
    umask 0
    expect_status 0 accel-run sh -c "$find_record"'; stat -c %a "${record%/*}"; echo "${record##*/}"'
    expect_match stdout '^711$'
    expect_match stdout '^[0-9a-f]{32}$'
}

test_cleaning() {
    expect_status 99 accel-run sh -c './acts work; find "$TMPDIR" -mindepth 1 -delete'
    expect_status 0 accel-run sh -c './acts check; find "$TMPDIR" -mindepth 1 -delete'
    expect_status 99 accel-run sh -c "$find_record"'; ./acts work; rm -r "${record%/*}"'
    expect_match stderr 'record is gone'
}

test_child_that_cannot_reach_the_record_uses_the_spare() {
    expect_status 99 accel-run --report report.json sh -c \
        "$find_record"'; mv "$record" "$record.away"; ./acts work; mv "$record.away" "$record"'
    expect_match stderr 'sh would have exited with 0, but CUDA work was not done'
    expect_match report.json cudaGLRegisterBufferObject
    expect_equal "$(ls -A records)" ""
}

# Not every host allows namespaces, but programs that follow each other by exec share an id too.
test_processes_with_the_same_id() {
    local isolate=(unshare --map-root-user --pid --fork)
    if "${isolate[@]}" true; then
        # The run's first process is number 1 as well.
        expect_status 99 "${isolate[@]}" accel-run --report report.json sh -c \
            'for acts in fault "fault read" check; do unshare -pf ./acts $acts; done; true'
        expect_equal "$(query report.json '[p["pid"] for p in report["processes"]]')" "[1, 1, 1]"
    fi
    expect_status 99 accel-run --report report.json ./acts fault again fault read again check
    expect_equal "$(query report.json 'len(report["processes"])')" 3
}

# Only root can become another user. Anyone can make the libraries unreadable.
test_children_of_another_user() {
    mkdir -p copy/interpose
    cp "$BUILD_DIR/accel-run" copy
    cp "$BUILD_DIR"/interpose/{libaccel.so.0,libaccel-core.so,accel-preflight} copy/interpose
    chmod -R a+rX .
    local other=
    if ((EUID == 0)); then
        other='setpriv --reuid=65534 --regid=65534 --clear-groups'
    fi
    expect_status 99 copy/accel-run --report report.json sh -c "umask 77; $other ./acts work; true"
    expect_match report.json cudaGLRegisterBufferObject
    expect_status 0 copy/accel-run sh -c "$other ./acts fault read"

    local hide='chmod 0 copy/interpose/libaccel.so.0'
    expect_status 99 copy/accel-run sh -c "$hide; $other ./acts check; true"
    expect_match stderr 'cannot read .*acts is not started'
}

ways=(execl execle execlp execv execve execveat execvp execvpe fexecve vfork posix_spawn posix_spawnp system popen)

test_children_with_a_cleared_environment_stay_in_the_run() {
    local way
    for way in "${ways[@]}"; do
        expect_status 0 accel-run --stats --expect-kernels ./launcher "$way" ./acts check
        expect_equal "$(<stdout)" 0
        expect_match stderr 'statistics for acts'
        expect_status 99 accel-run ./launcher "$way" ./acts work A=b
    done
    expect_status 99 accel-run python3 -c 'import subprocess; subprocess.run(["./acts", "work"], env={})'
    expect_status 99 accel-run sh -c 'LD_PRELOAD=libm.so.6 LD_LIBRARY_PATH=/nowhere ./acts work; true'
}

test_child_that_has_lost_the_preload_says_so() {
    LD_LIBRARY_PATH=$BUILD_DIR/interpose expect_status 0 ./acts check
    expect_match stderr '^accel-run: acts has our libcuda.so.1 but not libaccel'
}

test_what_a_cleared_environment_is_given() {
    OWN=1 expect_status 0 accel-run --devices 2 --trace env -i PATH=/usr/bin ACCEL_DEVICES=3 LD_PRELOAD=libm.so.6 env
    expect_match stdout '^ACCEL_DEVICES=3$'
    expect_match stdout '^ACCEL_TRACE=1$'
    expect_match stdout '^LD_PRELOAD=libm.so.6:.*libaccel.so.0$'
    expect_match stdout '^PATH=.*/interpose/bin:/usr/bin$'
    expect_match stdout '^TRITON_PTXAS_PATH='
    expect_no_match stdout '^OWN='
    expect_status 0 accel-run --trace env -u ACCEL_TRACE env
    expect_no_match stdout '^ACCEL_TRACE='
}

test_leaving_a_child_out() {
    local way
    for way in "${ways[@]}"; do
        expect_status 0 accel-run ./launcher "$way" /bin/cat /proc/self/maps ACCEL_DISABLE=1
        expect_match stdout libc.so
        expect_no_match stdout libaccel
    done
    LD_LIBRARY_PATH=/somewhere expect_status 0 accel-run sh -c 'ACCEL_DISABLE=1 env; true'
    expect_match stdout '^LD_LIBRARY_PATH=/somewhere$'
    expect_no_match stdout "$BUILD_DIR/interpose"
    expect_status 99 accel-run sh -c './acts work; ACCEL_DISABLE=1 exec true'
    expect_status 99 accel-run env ACCEL_DISABLE=1 accel-run ./acts work
}

test_environment_emptied_before_cuda_loads() {
    local load='import ctypes, os; os.environ.clear(); library = ctypes.CDLL("./libsquares.so")'
    expect_status 99 accel-run --report report.json sh -c "python3 -c '$load; library.squares_fault()'; true"
    expect_equal "$(query report.json '[p["launches"] for p in report["processes"]]')" "[1]"
}

test_expected_kernels() {
    expect_status 99 accel-run --expect-kernels --report report.json sh -c './acts query; true'
    expect_match stderr 'no kernel or library routine ran'
    expect_equal "$(query report.json 'report["device_used"], report["work_not_done"]')" "(False, False)"
    expect_status 0 accel-run --expect-kernels sh -c './acts query && ./acts check && true'
    expect_status 0 accel-run --expect-kernels accel-run sh -c 'accel-run ./acts check; true'
    ACCEL_EXPECT_KERNELS=1 expect_status 99 accel-run true
    expect_status 3 accel-run --expect-kernels ./acts exit_3
}

test_exit_as_go_does_it() {
    cc -DLIKE_GO -rdynamic "$FIXTURES/raw_exit.c" ./libsquares.so -o like_go
    expect_status 0 sh -c 'echo $$; exec accel-run ./like_go'
    expect_equal "$(uniq stdout | wc -l)" 1
    expect_status 99 accel-run --report report.json ./like_go fault
    expect_equal "$(query report.json '[(p["ended_by"], p["launches"]) for p in report["processes"]]')" \
        "[('exit', 2)]"
    expect_status 99 accel-run sh -c './like_go fault; echo "status $?"'
    expect_match stdout '^status 99$'
}

test_other_raw_exits_are_supervised() {
    cc "$FIXTURES/raw_exit.c" ./libsquares.so -o raw
    expect_status 0 accel-run ./raw
    expect_status 99 accel-run --report report.json ./raw fault
    expect_match stderr '^accel-run: raw would have exited with 0'
    expect_match report.json '"exit_status": 99'
    expect_status 99 accel-run env ./raw fault
}

test_static_first_process() {
    cc -static -xc - -o static_shell <<<'#include <stdlib.h>
int main(int argc, char **argv) { return system(argv[1]) && 0; }'
    expect_status 99 accel-run ./static_shell './acts work'
    expect_status 0 accel-run ./static_shell './acts check'
    expect_status 0 accel-run ./static_shell cat <<<typed
    expect_equal "$(<stdout)" typed
    expect_status 137 accel-run ./static_shell 'kill -KILL $PPID'
    # The signal goes to the supervisor, and the inner shell waits for the program to die of it.
    expect_status 143 accel-run --report report.json ./static_shell \
        'kill -TERM "${ACCEL_RUN%%:*}"; while kill -0 $PPID; do sleep 0.02; done'
    expect_match report.json '"exit_status": 143'
}

test_errno_is_kept() {
    expect_status 0 accel-run --trace ./acts errno
    expect_equal "$(<stdout)" EDOM
}

run_tests
