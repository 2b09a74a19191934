#!/bin/bash
# Tests the tarball and the Debian package: an installed copy works wherever it is put.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

compile_squares 13
link_with stripped 13 squares13.o "$FIXTURES/call_squares.c" -o app
"$SOURCE_DIR/scripts/package" "$BUILD_DIR" packages >/dev/null

expect_working_prefix() {
    expect_status 0 "$1/bin/accel-run" --doctor
    expect_no_match stdout "$BUILD_DIR"
    expect_status 0 "$1/bin/accel-run" --trace env -C / "$PWD/app"
    expect_equal "$(<stdout)" "0 0 0"
    expect_match stderr 'release 13\..*by layout'
    ! grep -rlF --include='*.pc' --include=accel-run "$SOURCE_DIR" "$1" || fail "it names the checkout"
    ! find "$1" -type f -exec objdump -p {} + 2>/dev/null | grep -E 'R(UN)?PATH.*interpose' || fail "it needs the build"
    [[ -f $1/share/bash-completion/completions/accel-run ]] || fail "there is no completion"
    compgen -G "$1/share/man/man1/accel-run.1*" >/dev/null || fail "there is no manual page"
}

test_tarball_under_a_prefix_with_a_space() {
    mkdir "my tools"
    tar -xf packages/accel-run-*.tar.gz -C "my tools" --strip-components 1
    expect_working_prefix "$PWD/my tools"
}

test_debian_package() {
    dpkg-deb -x packages/accel-run_*.deb root
    expect_working_prefix "$PWD/root/usr"
    dpkg-deb -f packages/accel-run_*.deb Depends >depends
    expect_match depends 'libzstd1'
    expect_no_match depends 'cuda|nvidia'

    local notices=root/usr/share/doc/accel-run/third-party-notices holder
    for holder in 'Yann Collet' Max-Planck-Society 'Frances Y. Kuo' 'Free Software Foundation'; do
        expect_match $notices "Copyright .*$holder"
    done
    [[ ! -f root/usr/lib/accel-run/accel-compiler ]] || expect_match $notices 'Grant of Patent License'
    expect_no_match $notices 'NVIDIA'
}

test_pkg_config() {
    mkdir prefix
    tar -xf packages/accel-run-*.tar.gz -C prefix --strip-components 1
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags --libs accel)
    echo '#include <accel.h>
int main() { return accel_unpatch_cuda() || accel_is_patched() || accel_patch_cuda(); }' >user.cpp
    c++ user.cpp squares13.o "${flags[@]}" "$CUDA_13/lib/libcudart_static.a" -o user
    expect_status 0 prefix/bin/accel-run ./user
    LD_LIBRARY_PATH=$PWD/prefix/lib expect_status 0 ./user
}

# completions WORD...: prints the shell completions that are offered for the last word.
completions() {
    COMP_WORDS=(accel-run "$@") COMP_CWORD=$#
    _accel_run
    echo "${COMPREPLY[*]}"
}

test_completion() {
    # shellcheck source=packaging/completion.bash
    source "$SOURCE_DIR/packaging/completion.bash"
    expect_equal "$(completions --sta)" --stats
    expect_equal "$(completions --trace --engine i)" interp
    expect_equal "$(completions --gpu = a)" auto
    expect_equal "$(completions --memory 8G accel-ru)" accel-run
    expect_equal "$(completions --fail cudaMalloc : 3 --sta)" --stats
}

run_tests
