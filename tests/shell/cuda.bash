# shellcheck shell=bash
# Helpers for shell tests that build programs around fixtures/squares.cu, which is compiled once and
# linked in many ways.

# compile_squares MAJOR: makes squaresMAJOR.o. PyPI has no nvcc 12, so for 12 we ask nvcc 13 for
# the launch sequence that 12 uses.
compile_squares() {
    local flags=()
    [[ $1 == 13 ]] || flags=(-Xcompiler -D__NV_LEGACY_LAUNCH)
    "$NVCC" -c -g -Xcompiler -fPIC -gencode arch=compute_80,code=compute_80 "${flags[@]}" \
        "$FIXTURES/squares.cu" -o "squares$1.o"
}

toolkit() {
    local variable=CUDA_$1
    echo "${!variable}"
}

# link_with shared|static|stripped MAJOR ARG...: runs the C compiler, adding that runtime.
link_with() {
    local linkage=$1 major=$2 root runtime
    shift 2
    root=$(toolkit "$major")
    case $linkage in
    shared) runtime=("$root/lib/libcudart.so.$major" "-Wl,-rpath,$root/lib") ;;
    static) runtime=("$root/lib/libcudart_static.a") ;;
    stripped) runtime=("$root/lib/libcudart_static.a" -s) ;;
    esac
    cc -D_GNU_SOURCE -isystem "$root/include" -I"$SOURCE_DIR/interpose" "$@" "${runtime[@]}" \
        -lstdc++ -ldl -lrt -pthread
}

# unknown_release ARCHIVE [KNOWN]: makes a static runtime that no layout describes, by changing the operand
# of every long no-op in a known one.
unknown_release() {
    python3 - "${2-$CUDA_13/lib/libcudart_static.a}" "$1" <<'END'
import pathlib, sys
code = pathlib.Path(sys.argv[1]).read_bytes()
for nop in b"\x0f\x1f\x80\0\0\0\0", b"\x0f\x1f\x84\0\0\0\0\0", b"\x66\x0f\x1f\x44\0\0":
    code = code.replace(nop, nop[:-1] + b"\1")
pathlib.Path(sys.argv[2]).write_bytes(code)
END
}
