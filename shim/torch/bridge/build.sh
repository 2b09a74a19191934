#!/bin/sh
# Compiles the bridge against one installation of PyTorch, unless another process has by the time
# that this one gets the lock. The library appears whole or not at all.
#
# usage: build.sh LIBRARY TORCH_LIB_FOLDER
#        What it prints on standard output is one line, that says why it failed.
set -eu
library=$1 torch_lib=$2
sources=$(dirname "$0") log=${library%.so}.log compiler=${CXX:-c++}

fail() {
    echo "$*"
    exit 1
}

command -v "${compiler%% *}" >/dev/null || compiler=g++
command -v "${compiler%% *}" >/dev/null || compiler=clang++
command -v "${compiler%% *}" >/dev/null ||
    fail "there is no C++ compiler; install the package g++ (on Fedora and its kin, gcc-c++)"
[ -d "$torch_lib/../include/ATen" ] || fail "$torch_lib/../include lacks PyTorch's headers"

# Without flock, each process builds a copy.
exec 9>"${library%.so}.lock"
! command -v flock >/dev/null || flock 9 || :
[ ! -f "$library" ] || exit 0

echo "accel-run: building the bridge to this PyTorch's CPU kernels, once; it takes about half a minute" >&2
work=$(mktemp -d "${library%.so}.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
: >"$log"

# compile NAME OPTIMIZATION FILE...: as one translation unit, since parsing PyTorch's headers takes
# most of the time.
compile() {
    name=$1 optimization=$2
    shift 2
    printf '#include "%s"\n' "$@" >"$work/$name.cpp"
    # shellcheck disable=SC2086 # CXX may have several words
    $compiler -std=c++20 "$optimization" -fPIC -fvisibility=hidden -DNDEBUG -w \
        -isystem "$torch_lib/../include" \
        -isystem "$torch_lib/../include/torch/csrc/api/include" \
        -idirafter "$torch_lib/../../triton/backends/nvidia/include" \
        -c "$work/$name.cpp" -o "$work/$name.o" >>"$log" 2>&1 9>&- # or a cache's daemon keeps the lock
}

# Every call goes through the first unit. The second only calls PyTorch's operators.
compile 1-calls -O2 "$sources"/*.cpp "$sources"/common/*.cpp &
compile 2-kernels -O0 "$sources"/kernels/*.cpp || :
wait
# shellcheck disable=SC2086
$compiler -shared -Wl,--no-undefined -Wl,--allow-shlib-undefined "$work/1-calls.o" "$work/2-kernels.o" \
    -L"$torch_lib" -lc10 -lc10_cuda -ltorch_cpu -ltorch_cuda -o "$work/bridge.so" >>"$log" 2>&1 9>&- ||
    fail "$compiler could not compile it, which takes C++20; see $log"
mv "$work/bridge.so" "$library"
rm -f "$log"
