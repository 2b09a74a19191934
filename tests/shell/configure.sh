#!/bin/bash
# Tests scripts/configure: a build notices packages that are installed after it was configured, and
# no new test is silently left out.
source "$SOURCE_DIR/tests/shell/harness.bash"

# A project with our scripts and our tests' build files, and nothing to compile.
mkdir -p scripts tests/{programs/api,shell,unit,bench} .deps/include no-packages
cp "$SOURCE_DIR"/scripts/{build,configure} scripts
cp "$SOURCE_DIR"/tests/{meson.build,check_listing.sh,run_program.py} tests
cp "$SOURCE_DIR/tests/unit/meson.build" tests/unit
cp "$SOURCE_DIR/meson_options.txt" .
touch tests/bench/meson.build tests/programs/api/first.cu tests/shell/first.sh
cat >meson.build <<'END'
project('trial', 'c')
flags = '-I' + meson.project_source_root() / '.deps/include'
found = meson.get_compiler('c').has_header('late.h', args: flags)
configure_file(output: 'found.h', configuration: {'FOUND': found, 'PREFIX': get_option('prefix')})
subdir('tests')
END
export PKG_CONFIG_LIBDIR=$PWD/no-packages CMAKE=false
expect_status 0 scripts/configure build --prefix /chosen

test_headers_that_come_later_are_found() {
    expect_match build/found.h '#undef FOUND'
    touch .deps/include/late.h .deps/late.stamp
    expect_status 0 scripts/build
    expect_match build/found.h '#define FOUND'
    expect_match build/found.h 'PREFIX /chosen'
}

test_only_a_change_of_packages_configures_again() {
    scripts/build
    touch before
    scripts/build
    [[ ! build/build.ninja -nt before ]] || fail "it was configured for no reason"
    mkdir bin
    printf '#!/bin/sh\necho check 1 installed\n' >bin/dpkg-query
    chmod +x bin/dpkg-query
    PATH=$PWD/bin:$PATH scripts/build
    [[ build/build.ninja -nt before ]] || fail "it was not configured again"
}

test_unit_tests_fail_without_check() {
    expect_status 1 meson test -C build --print-errorlogs --suite unit
    expect_match stdout 'need Check and MPFR: run scripts/setup test'
}

test_unlisted_test_fails_the_run() {
    touch tests/shell/second.sh
    expect_status 1 meson test -C build --print-errorlogs all-shell-listed
    expect_match stdout 'shell/second.sh'
    scripts/build
    expect_status 0 meson test -C build all-shell-listed
}

test_unlisted_program_fails_the_run() {
    mkdir tests/programs/api/parts
    touch tests/programs/api/{third.cu,parts/second_unit.cu}
    expect_status 1 meson test -C build --print-errorlogs all-programs-listed
    expect_match stdout 'programs/api/third.cu'
    scripts/build
    expect_status 0 meson test -C build all-programs-listed
    expect_status 0 meson test -C build --list --suite programs
    expect_equal "$(grep -oE '[a-z_-]+$' stdout | sort | xargs)" 'all-programs-listed first third'
}

run_tests
