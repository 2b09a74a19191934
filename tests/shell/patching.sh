#!/bin/bash
# Tests the calls of <accel.h> that hand control back to the real runtime (unpatch) and take it
# again (patch).
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

accel=(-L"$BUILD_DIR/interpose" -laccel "-Wl,-rpath,$BUILD_DIR/interpose")
compile_squares 12
compile_squares 13
cc -c -fPIC -D_GNU_SOURCE -isystem "$CUDA_13/include" -I"$SOURCE_DIR/interpose" "$FIXTURES/switching.c"
programs=()
for major in 12 13; do
    for linkage in shared stripped; do
        link_with $linkage $major squares$major.o switching.o "${accel[@]}" -o $linkage$major
        programs+=("./$linkage$major")
    done
done
link_with stripped 13 -shared squares13.o -o libstripped.so
link_with shared 13 -shared squares13.o -o libshared.so
cc -D_GNU_SOURCE "$FIXTURES/load_squares.c" -o load -ldl

# The real runtime's result, without accel-run. On a host with no driver it is error 35.
real=$(./load ./libstripped.so)

# scenario OUTPUT NAME OPTION...: runs the named scenario in every program.
scenario() {
    local program
    for program in "${programs[@]}"; do
        expect_status 0 accel-run "${@:3}" "$program" "$2"
        expect_equal "$(<stdout)" "$1"
    done
}

test_a_thousand_cycles_do_not_grow() {
    # The compiler and the other workers may start at any launch, and their memory would count.
    scenario "$real" cycle --engine interp --threads 1
}

test_unpatched_code_equals_the_files() {
    scenario "" bytes
}

test_refused_while_memory_or_streams_are_held() {
    scenario "" busy
    expect_match stderr '^accel-run: cannot unpatch: .* 1 emulated allocation and 1 stream,'
    expect_match stderr '^accel-run: cannot unpatch: .* 0 emulated allocations and 1 stream,'
}

test_beside_other_threads() {
    programs=(./shared13 ./stripped13)
    scenario "" threads
}

test_beside_threads_that_load_and_unload() {
    accel-run python3 "$FIXTURES/load_while_switching.py" libstripped.so libshared.so >stdout 2>stderr ||
        # the patch was applied in the middle of a call
        expect_match stderr '^accel-run: cuGetExportTable'
    expect_equal "$(<stdout)" 'all ran'
}

test_starting_unpatched() {
    scenario "$real" late --unpatched
    scenario "$real" once --unpatched
}

test_table() {
    expect_status 0 accel-run ./stripped13 table
    expect_equal "$(<stdout)" $'cudaMalloc stripped13 layout 1\ncudaMalloc stripped13 layout 0'
    expect_status 0 accel-run ./shared12 table
    expect_match stdout '^cudaMalloc libcudart.so.12 export 1$'
}

test_linked_without_accel_run() {
    expect_status 0 ./stripped13 twice
    expect_status 0 ./shared12 twice
}

test_the_real_runtime_hears_each_registration_once() {
    mkdir double
    cc -shared -fPIC "$FIXTURES/recording_runtime.c" -Wl,-soname,libcudart.so.13 -o double/libcudart.so.13
    local heard='fatbin 466243b1,function _Z[^,]*square[^,]* -1,variable [^,]*offset 4 1,managed [^,]*threads_run,end'
    LD_LIBRARY_PATH=$PWD/double expect_status 0 accel-run ./shared13 twice
    paste -sd, stdout >events
    expect_match events "^unpatching,$heard,bind,unpatching,bind,exiting,unregister$"

    LD_LIBRARY_PATH=$PWD/double expect_status 0 accel-run --unpatched ./shared13 twice
    paste -sd, stdout >events
    expect_match events "^$heard,unpatching,bind,unpatching,bind,exiting,unregister$"
}

test_libraries_loaded_and_closed_while_unpatched() {
    local library
    for library in ./libstripped.so ./libshared.so; do
        expect_status 0 accel-run ./load unpatch $library patch $library close close $library
        expect_equal "$(<stdout)" "0 $real 0 0 0 0 0"
        expect_status 0 accel-run ./load $library unpatch close patch $library
        expect_equal "$(<stdout)" "0 0 0 0 0"
        expect_status 0 accel-run --unpatched ./load $library close patch $library
        expect_equal "$(<stdout)" "$real 0 0 0"
    done
}

test_stand_in_with_no_real_library() {
    expect_status 0 accel-run --unpatched python3 -c '
import ctypes
runtime, count = ctypes.CDLL("libcudart.so.11.0"), ctypes.c_int()
print(runtime.cudaGetDeviceCount(ctypes.byref(count)), count.value)'
    expect_equal "$(<stdout)" "35 0"
}

test_from_ctypes() {
    local script='
import ctypes, sys
accel = ctypes.CDLL(sys.argv[1] or None)
accel.accel_is_patched.restype = ctypes.c_bool
check = ctypes.CDLL("./libstripped.so").squares_check
for switch in accel.accel_patch_cuda, accel.accel_unpatch_cuda, accel.accel_patch_cuda:
    print(switch(), accel.accel_is_patched(), check(), end=";")'
    local expected="0 True 0;0 False $real;0 True 0;"
    expect_status 0 accel-run python3 -c "$script" ""
    expect_equal "$(<stdout)" "$expected"
    expect_status 0 python3 -c "$script" "$BUILD_DIR/interpose/libaccel.so"
    expect_equal "$(<stdout)" "$expected"
}

test_loaded_too_late() {
    expect_status 0 python3 -c "
import ctypes
ctypes.CDLL('./libstripped.so'), ctypes.CDLL('$BUILD_DIR/interpose/libaccel.so')"
    expect_match stderr 'libaccel was loaded after CUDA code'
}

test_gpu_auto() {
    mkdir driver
    cc -shared -fPIC "$FIXTURES/driver.c" -o driver/libcuda.so.1
    export LD_LIBRARY_PATH=$PWD/driver
    GPUS=1 expect_status 0 accel-run --gpu auto env
    expect_no_match stdout libaccel
    expect_match stderr 'a GPU is present'
    GPUS=1 expect_status 0 accel-run --gpu never env
    expect_match stdout libaccel
    GPUS=0 expect_status 0 accel-run --gpu auto ./load ./libstripped.so
    expect_equal "$(<stdout)" 0
}

run_tests
