#!/bin/bash
# Tests that a program's kernels run however it links or loads the CUDA runtime: shared, static,
# stripped or through dlopen.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

export XDG_DATA_HOME=$PWD/data
cc -c -fPIC "$FIXTURES/call_squares.c"
cc -D_GNU_SOURCE "$FIXTURES/load_squares.c" -o load -ldl
unknown_release unknown.a
for major in 12 13; do
    compile_squares $major
    for linkage in shared static stripped; do
        link_with $linkage $major -shared squares$major.o -o "lib$linkage$major.so"
    done
done

# expect_output OUTPUT ARG...: accel-run succeeds with those arguments, and has nothing to say.
expect_output() {
    expect_status 0 accel-run "${@:2}"
    expect_equal "$(<stdout)" "$1"
    expect_equal "$(<stderr)" ""
}

# executable LINKAGE MAJOR FLAG...
executable() {
    link_with "$1" "$2" "squares$2.o" call_squares.o "${@:3}" -o app
    expect_output "0 0 0" ./app
}

linked_library() {
    cc call_squares.o "./lib$1$2.so" "${@:3}" -o app
    expect_output "0 0 0" ./app
}

loaded_library() {
    expect_output 0 ./load "./lib$1$2.so"
}

for major in 12 13; do
    for linkage in shared static stripped; do
        for form in executable linked_library loaded_library; do
            eval "test_cuda_${major}_${linkage}_$form() { $form $linkage $major; }"
        done
    done
done

test_many_copies_and_versions_in_one_process() {
    expect_output "0 0 0 0 0 0" ./load ./lib{shared,static,stripped}{12,13}.so
}

test_libraries_unloaded_and_loaded_again() {
    expect_output "0 0 0 0 0 0 0 0 0 0" ./load ./libstripped13.so close ./libstripped13.so close \
        ./libstripped12.so close ./libshared13.so close ./libshared13.so close
}

# The thread that launches holds the loader's lock, and waits for the compiler and the helpers.
test_kernels_compiled_for_the_constructor_of_a_loaded_library() {
    cc -shared call_squares.o ./libstatic13.so -o libconstructs.so
    XDG_CACHE_HOME=$PWD/empty expect_output 0 --engine jit --threads 4 ./load ./libconstructs.so
}

test_linker_options() {
    executable stripped 13 -Wl,--gc-sections
    executable stripped 12 -no-pie -Wl,--gc-sections
    executable stripped 13 -fuse-ld=gold -Wl,--gc-sections,--icf=all
    executable shared 13 -Wl,-z,now -fno-plt
    executable shared 12 -no-pie
}

test_link_time_optimisation() {
    link_with stripped 13 -O2 -flto squares13.o "$FIXTURES/call_squares.c" -o app
    expect_output "0 0 0" ./app
}

test_rpath_that_names_the_real_runtime() {
    executable shared 13 -Wl,--disable-new-dtags
    expect_status 0 accel-run --trace ./app
    expect_match stderr "found CUDA 13 in $CUDA_13/lib/libcudart.so.13"
}

test_no_runtime_is_needed_to_run() {
    cc squares12.o call_squares.o "$CUDA_12/lib/libcudart.so.12" -lstdc++ -o app
    expect_status 0 accel-run --trace ./app
    expect_match stderr "found CUDA 12 in $BUILD_DIR/interpose/libcudart.so.12"
    expect_equal "$(<stdout)" "0 0 0"
}

test_plugin_whose_variables_have_the_names_of_functions() {
    local runtime
    for runtime in libcudart.so.{11.0,12,13} "$CUDA_12/lib/libcudart.so.12"; do
        cc -shared -fPIC -DRUNTIME="\"$runtime\"" "$FIXTURES/pointer_plugin.c" -o plugin.so
        cc call_squares.o ./plugin.so -o app
        expect_output "0 0 0" ./app
    done
}

test_executables_that_never_call_our_hook() {
    executable stripped 13 -Wl,-z,nodynamic-undefined-weak
    executable shared 13 -Wl,-z,nodynamic-undefined-weak
    executable static 13 -pg
    [[ -s gmon.out ]] || fail "the profiler wrote nothing"
    linked_library stripped 13 -pg
    cc -D_GNU_SOURCE -pg -rdynamic "$FIXTURES/load_squares.c" -o profiled_load -ldl
    expect_output 0 ./profiled_load ./libstripped13.so
}

test_address_sanitizer() {
    executable static 13 -fsanitize=address
    expect_output "0 0 0" env ASAN_OPTIONS=detect_leaks=1 ./app
}

test_child_processes() {
    executable stripped 13
    expect_output "0 0 0" sh -c "python3 -c 'import subprocess; subprocess.run(\"./app\")'"
}

test_built_by_clang() {
    local clang=(clang++ -x cuda -nocudainc -nocudalib -w -O2 --cuda-gpu-arch=sm_70
        -isystem "$CUDA_12/include" "$FIXTURES/clang_built.cu" -Xclang -target-sdk-version=11.5)
    "${clang[@]}" --cuda-device-only --cuda-path=/nonexistent -Xclang -target-feature -Xclang +ptx70 \
        -S -o clang.ptx
    sed -i 's/^\.target sm_70/.target sm_80/' clang.ptx
    "$NVCC" -fatbin -gencode arch=compute_80,code=compute_80 clang.ptx -o clang.fatbin
    "${clang[@]}" --cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang clang.fatbin -c -o clang.o
    link_with stripped 12 clang.o call_squares.o -o app
    expect_output "0 0 0" ./app
}

link_unknown() {
    cc squares13.o call_squares.o unknown.a -lstdc++ -ldl -lrt -pthread "$@" -o app
}

test_unknown_release_with_names() {
    link_unknown
    expect_status 0 accel-run --trace ./app
    expect_match stderr 'found CUDA 13 in .*, by symtab'
    expect_equal "$(<stdout)" "0 0 0"
}

test_unknown_release_stripped_then_learned() {
    export XDG_DATA_HOME="$PWD/learned here"
    link_unknown -s -Wl,-z,now
    expect_status 99 accel-run ./app
    expect_match stderr '^accel-run: .*/app has a stripped CUDA runtime .*accel-run --learn'
    expect_status 1 accel-run --inspect app
    expect_match stdout 'LACKING .*--learn'

    expect_status 0 accel-run --learn unknown.a
    expect_output "0 0 0" ./app

    sed -i '$d' "$XDG_DATA_HOME"/accel-run/layouts/*.layout
    expect_status 99 accel-run ./app
    expect_match stderr 'ignoring .*\.layout: it is damaged'
}

test_unknown_release_that_is_never_called() {
    echo 'int main(void) { return 0; }' | cc -xc - -xnone -Wl,-u,cudaMalloc unknown.a -s -o app
    expect_output "" ./app
}

test_installed_toolkit_is_learned_unasked() {
    link_unknown -s
    mkdir -p toolkit/lib64
    cp unknown.a toolkit/lib64/libcudart_static.a
    CUDA_HOME=$PWD/toolkit expect_output "0 0 0" ./app
}

test_learning_from_the_wrong_file() {
    expect_status 125 accel-run --learn squares13.o
    expect_match stderr 'not a static library'
    ar rc other.a call_squares.o
    expect_status 125 accel-run --learn other.a
    expect_match stderr 'holds no CUDA runtime'
    head -c 500000 unknown.a >short.a
    expect_status 125 accel-run --learn short.a
    expect_match stderr 'cut short'
}

test_shipped_layout_is_what_learning_gives() {
    XDG_DATA_HOME=$PWD/fresh expect_status 0 accel-run --learn "$CUDA_12/lib/libcudart_static.a"
    diff <(sed 2d fresh/accel-run/layouts/*) <(sed 2d "$SOURCE_DIR/interpose/layouts/12.9.79.layout")
}

run_tests
