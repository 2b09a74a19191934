#!/bin/bash
# Tests that a program built for any supported release of CUDA gets that release's structures,
# version and entry points.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

sources=$FIXTURES/releases
others=$SOURCE_DIR/.deps/releases
[[ -d $others/11.8.89 ]] || fail "$others is missing: run scripts/setup test"

# compile ROOT ARG...: compiles with that release's headers. A wheel lacks crt/, so that comes from
# CUDA 12.
compile() {
    cc -D_GNU_SOURCE -Wno-deprecated-declarations -isystem "$1/include" -idirafter "$CUDA_12/include" "${@:2}"
}

# passes ARG...: links app.o with those arguments, and expects it to run without a message.
passes() {
    cc app.o "$@" "$BUILD_DIR/interpose/libcuda.so.1" -ldl -lrt -pthread -o app
    expect_status 0 accel-run ./app
    expect_equal "$(<stderr)" ""
}

release() {
    local shared=("$1"/lib/libcudart.so.*)
    compile "$1" -c "$sources/runtime.c" -o app.o
    passes "${shared[0]}" "-Wl,--disable-new-dtags,-rpath,$1/lib" # loads NVIDIA's runtime
    passes "${shared[0]}" "-Wl,--enable-new-dtags,-rpath,$1/lib"  # loads our stand-in
    # Wheels have the archive since 12.9.
    [[ ! -f $1/lib/libcudart_static.a ]] || passes "$1/lib/libcudart_static.a" -s
}

for root in "$others"/* "$CUDA_12" "$CUDA_13"; do
    eval "test_release_$(basename "$root" | tr .- _)() { release '$root'; }"
done

test_per_thread_default_streams() {
    local root
    for root in "$others/11.8.89" "$others/12.0.107"; do
        compile "$root" -DCUDA_API_PER_THREAD_DEFAULT_STREAM -c "$sources/runtime.c" -o app.o
        passes "$root"/lib/libcudart.so.* "-Wl,-rpath,$root/lib"
    done
}

test_older_forms_of_the_drivers_functions() {
    compile "$CUDA_13" -c "$sources/driver.c" -o app.o
    passes
}

test_the_newest_forms_of_the_drivers_functions() {
    compile "$others/13.5.76" -c "$sources/newest_driver.c" -o app.o
    passes
}

test_every_function_of_the_driver_has_an_entry_point() {
    grep -ohP '\*\s*PFN_\K\w+(?=_v\d{4,})' "$others"/13.5.76/include/cuda*Typedefs.h |
        grep -v ^cuWGL | sort -u >names # WGL is only in Windows
    expect_match names '^cuGraphicsGLRegisterBuffer$'
    expect_status 0 accel-run python3 -c '
import ctypes
driver, function = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
for name in open("names", "rb").read().split():
    if driver.cuGetProcAddress(name, ctypes.byref(function), 13050, ctypes.c_uint64(0)):
        print(name)'
    expect_equal "$(<stdout)" ""
}

# differs_as_listed LABEL ARG...
differs_as_listed() {
    expect_status 0 python3 "$sources/compare_interfaces.py" "${@:2}"
    sed -n "s/^$1 //p" "$sources/differences.txt" | diff - stdout
}

test_the_runtime_against_each_releases_headers() {
    differs_as_listed 11 runtime 11 "$CUDA_12/include" "$others"/11.*/include
    differs_as_listed 12 runtime 12 "$CUDA_12/include" "$others"/12.*/include
    differs_as_listed 13 runtime 13 "$CUDA_13/include" "$others"/13.*/include
}

test_the_driver_against_each_releases_headers() {
    differs_as_listed driver driver 13 "$CUDA_13/include" "$others"/*/include "$CUDA_12/include"
}

# altered ARCHIVE OBJCOPY_OPTION...: makes altered.a, which no layout describes.
altered() {
    unknown_release altered.a "$1"
    objcopy "${@:2}" altered.a
}

test_static_release_with_no_layout() {
    altered "$others/13.2.86/lib/libcudart_static.a"
    compile "$others/13.2.86" -c "$sources/runtime.c" -o app.o
    passes altered.a
}

test_static_runtime_of_a_later_major_version() {
    altered "$CUDA_13/lib/libcudart_static.a" --redefine-sym cudaMemcpyToArray=cudaSomethingNew
    echo 'int cudaFree(void *); int main(void) { cudaFree(0); }' |
        cc -xc - -xnone altered.a -ldl -lrt -pthread -o app
    expect_status 99 accel-run ./app
    expect_match stderr 'CUDA 14 runtime in .*/app: .* no major version after 13'
    expect_status 1 accel-run --inspect app
    expect_match stdout 'LACKING .*CUDA 14'
}

test_shared_runtime_of_a_later_major_version() {
    echo 'int cudaFree(void *p) { return 0; }' |
        cc -xc - -shared -Wl,-soname,libcudart.so.14 -o libcudart.so.14
    expect_status 99 accel-run python3 -c 'import ctypes; ctypes.CDLL("./libcudart.so.14").cudaFree(0)'
    expect_match stderr 'CUDA 14 runtime in .*libcudart.so.14: .* no major version after 13'
}

run_tests
