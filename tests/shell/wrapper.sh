#!/bin/bash
# Tests the accel-run command: its options, and how it treats programs that it cannot be preloaded
# into.
source "$SOURCE_DIR/tests/shell/harness.bash"

echo 'int main(void) { return 0; }' >plain.c
echo '__attribute__((section(".nv_fatbin"))) char code[8]; int main(void) { return 0; }' >kernels.c

test_options_become_variables() {
    expect_status 0 accel-run --memory 8GiB --arch=9.0 --threads 2 --engine interp --stats -- env
    expect_equal "$(grep -E '^ACCEL_(MEMORY|ARCH|THREADS|ENGINE|STATS)=' stdout | sort | paste -sd' ')" \
        "ACCEL_ARCH=9.0 ACCEL_ENGINE=interp ACCEL_MEMORY=8GiB ACCEL_STATS=1 ACCEL_THREADS=2"
}

test_options_reach_the_device() {
    expect_status 0 accel-run --memory=1.5g --arch 8.6 python3 -c '
import ctypes
runtime, size, major, minor = ctypes.CDLL("libcudart.so.13"), ctypes.c_size_t(), ctypes.c_int(), ctypes.c_int()
runtime.cudaMemGetInfo(ctypes.byref(ctypes.c_size_t()), ctypes.byref(size))
runtime.cudaDeviceGetAttribute(ctypes.byref(major), 75, 0)
runtime.cudaDeviceGetAttribute(ctypes.byref(minor), 76, 0)
print(size.value >> 20, major.value, minor.value)'
    expect_equal "$(<stdout)" "1536 8 6"
}

homeless_cache() {
    env -u HOME -u XDG_CACHE_HOME -u TRITON_CACHE_DIR TMPDIR="$PWD/temporary" \
        accel-run printenv TRITON_CACHE_DIR | sed 's|/triton$||'
}

test_caches_are_private_with_no_home() {
    local usual other
    mkdir -m 1777 temporary
    usual=$(homeless_cache)
    expect_equal "$(stat -c '%u %a' "$usual") $(homeless_cache)" "$EUID 700 $usual"

    chmod 777 "$usual"
    other=$(homeless_cache)
    [[ $other != "$usual" ]] || fail "a folder that anyone can write to was used"
    expect_equal "$(stat -c '%u %a' "$other")" "$EUID 700"

    rmdir "$usual"
    ln -s "$other" "$usual"
    [[ $(homeless_cache) != "$usual" ]] || fail "a link, which its owner could change, was followed"
}

# refused MESSAGE ARG...
refused() {
    expect_status 125 accel-run "${@:2}"
    expect_match stderr "^accel-run: .*$1"
    expect_equal "$(<stdout)" ""
}

test_wrong_options() {
    refused 'unknown option --frobnicate' --frobnicate echo ran
    refused '--memory needs a value' --memory
    refused "--memory '8X'.*the unit must be" --memory 8X echo ran
    refused "--arch 'sm_81'.*no GPU has" --arch sm_81 echo ran
    refused '--trace takes no value' --trace=1 echo ran
    refused 'no program' --stats
    refused 'cannot write .*/missing/report.json' --report missing/report.json echo ran
    refused 'does not run a program' --doctor echo ran
    ACCEL_THREADS=many refused ACCEL_THREADS echo ran
    ACCEL_SIMD=mmx refused "ACCEL_SIMD 'mmx': expected" echo ran
}

test_programs_that_cannot_start() {
    expect_status 127 accel-run ./missing
    expect_match stderr '^accel-run: ./missing: No such file'
    expect_status 126 accel-run ./plain.c
    expect_status 126 accel-run "$PWD"
    cc plain.c -o here
    expect_status 127 accel-run here
    expect_match stderr 'did you mean ./here'
}

test_arguments_status_and_process_id_pass_through() {
    expect_status 0 accel-run printf '[%s]' '' 'a b' --stats '*'
    expect_equal "$(<stdout)" '[][a b][--stats][*]'
    expect_status 7 accel-run sh -c 'exit 7'
    expect_status 0 sh -c 'echo $$; exec accel-run sh -c "echo \$\$"'
    expect_equal "$(uniq stdout | wc -l)" 1
}

test_existing_preload_and_search_path_are_kept() {
    LD_PRELOAD=libm.so.6 LD_LIBRARY_PATH=/somewhere expect_status 0 accel-run env
    expect_match stdout '^LD_PRELOAD=libm.so.6:.*libaccel'
    expect_match stdout '^LD_LIBRARY_PATH=.*:/somewhere$'
}

test_variables_that_a_shell_would_drop_are_kept() {
    local value=$'it\'s $(false)\n "odd"'
    expect_status 0 env "an.odd-name=$value" accel-run printenv an.odd-name
    expect_equal "$(<stdout)" "$value"
}

test_through_a_link_and_from_the_source_tree() {
    ln -s "$BUILD_DIR/accel-run" link
    expect_status 0 ./link --version
    expect_match stdout '^accel-run [0-9]+\.[0-9]+\.[0-9]+$'
    expect_status 0 "$SOURCE_DIR/scripts/accel-run" true
}

test_static_programs() {
    cc -static plain.c -o static
    expect_status 0 accel-run ./static
    expect_match stderr '^accel-run: ./static is statically linked'
    cc -static-pie kernels.c -o static
    expect_status 126 accel-run ./static
}

test_setuid_programs() {
    cc plain.c -o privileged
    chmod u+s privileged
    expect_status 0 accel-run ./privileged
    expect_match stderr '^accel-run: ./privileged is setuid'
}

test_every_option_is_documented() {
    local option variable page
    expect_status 0 accel-run --help
    while read -r option; do
        for page in docs/usage.md packaging/accel-run.1 packaging/completion.bash; do
            tr -d '\134' <"$SOURCE_DIR/$page" | grep -e "$option" >/dev/null || fail "$page lacks $option"
        done
    done < <(grep -o -e '--[a-z-]\+' stdout)
    while read -r variable; do
        for page in docs/usage.md packaging/accel-run.1; do
            grep -qw "$variable" "$SOURCE_DIR/$page" || fail "$page lacks $variable"
        done
    done < <(sed -n '/^    --/s/.*export \(ACCEL_[A-Z_]*\).*/\1/p' "$SOURCE_DIR/scripts/accel-run")
}

test_generated_files_match_the_tables() {
    expect_status 0 "$SOURCE_DIR/scripts/gen/options.py" --check
}

run_tests
