#!/bin/bash
# Tests --inspect and --inspect-full.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

compile_squares 13
link_with stripped 13 -shared squares13.o -o libsquares.so
cc "$FIXTURES/call_squares.c" ./libsquares.so -o app
"$NVCC" -c -Xcompiler -fPIC -gencode arch=compute_80,code=sm_80 "$FIXTURES/squares.cu" -o sass.o
link_with shared 13 -shared sass.o -o libsass.so

test_follows_libraries_and_runs_nothing() {
    expect_status 0 accel-run --inspect app
    expect_match stdout 'libsquares.so$'
    expect_match stdout 'runtime +CUDA 13, static, stripped'
    expect_match stdout 'PTX +compute_80$'
    expect_match stdout '^app will run$'
    expect_no_match stdout '^0 0'
}

test_names_the_calls_that_are_lacking() {
    local linkage
    for linkage in shared stripped; do
        link_with $linkage 13 squares13.o "$FIXTURES/acts.c" -o lacking
        expect_status 1 accel-run --inspect lacking
        expect_equal "$(sed -n 's/.*LACKING *the call //p' stdout | sort | paste -sd' ')" \
            "cudaGLGetDevices cudaGLRegisterBufferObject"
        expect_match stdout '^lacking will run only if'
    done
}

test_names_the_calls_that_other_libraries_lack() {
    echo 'int cuInit(), cuGLInit(), nvmlInit_v2(), nvmlUnitGetCount();
        int main(void) { return cuInit() + cuGLInit() + nvmlInit_v2() + nvmlUnitGetCount(); }' |
        cc -xc - -L"$BUILD_DIR/interpose" -lcuda -l:libnvidia-ml.so.1 -o lacking
    expect_status 1 accel-run --inspect lacking
    expect_match stdout 'library +libcuda.so.1'
    expect_equal "$(sed -n 's/.*LACKING *//p' stdout | paste -sd,)" \
        "the call cuGLInit,the call nvmlUnitGetCount"
}

test_names_the_calls_that_a_partly_listed_library_lacks() {
    echo 'int nppiAdd_32f_C1R_Ctx(), nppiSqrt_32f_C1R_Ctx();
        int main(void) { return nppiAdd_32f_C1R_Ctx() + nppiSqrt_32f_C1R_Ctx(); }' |
        cc -xc - -L"$BUILD_DIR/interpose" -l:libnppial.so.13 -o lacking
    expect_status 1 accel-run --inspect lacking
    expect_equal "$(sed -n 's/.*LACKING *//p' stdout)" "the call nppiSqrt_32f_C1R_Ctx"
}

test_finds_kernels_without_ptx() {
    link_with shared 13 sass.o "$FIXTURES/call_squares.c" -o sass
    expect_status 1 accel-run --inspect sass
    expect_match stdout 'SASS +sm_80$'
    expect_match stdout 'LACKING +PTX for the kernel void square<int>.*under accel-run.*code=compute_80'
    expect_match stdout '^sass will not run'
}

test_finds_unknown_instructions() {
    "$NVCC" -c -gencode arch=compute_80,code=compute_80 -Xfatbin -compress=false \
        "$FIXTURES/squares.cu" -o plain.o
    link_with shared 13 plain.o "$FIXTURES/call_squares.c" -o odd
    LC_ALL=C sed -i 's/mad\.lo\.s32/zap.lo.s32/' odd
    expect_status 1 accel-run --inspect odd
    expect_match stdout 'LACKING .*square<int>.*zap'
}

test_finds_missing_and_unsupported_libraries() {
    cc -shared -xc /dev/null -Wl,-soname,libnvinfer.so.10 -o infer.so
    cc -shared -xc /dev/null -Wl,-soname,libabsent.so -o absent.so
    cc "$FIXTURES/call_squares.c" -Wl,--no-as-needed ./libsquares.so infer.so absent.so -o needy
    expect_status 1 accel-run --inspect needy
    expect_match stdout 'LACKING +the library libnvinfer.so.10'
    expect_match stdout 'LACKING +the library libabsent.so, which the loader does not find'
    expect_match stdout '^needy will not run$'
}

test_other_files() {
    expect_status 0 accel-run --inspect sh
    expect_match stdout 'links no CUDA'
    expect_status 125 accel-run --inspect missing
    expect_match stderr 'No such file'
    expect_status 125 accel-run --inspect "$FIXTURES/acts.c"
    expect_match stderr 'not an ELF file'
    head -c 5000 libsquares.so >short
    expect_status 125 accel-run --inspect short
    expect_match stderr 'cut short'
}

test_finds_the_ptx_that_a_cubin_carries() {
    "$NVCC" -c -lineinfo -gencode arch=compute_80,code=sm_80 "$FIXTURES/squares.cu" -o lines.o
    link_with shared 13 lines.o "$FIXTURES/call_squares.c" -o lines
    expect_status 0 accel-run ./lines
    expect_status 0 accel-run --inspect lines
    expect_match stdout 'kernels +1$'
}

# write_kernels COUNT ARCHITECTURE: prints PTX in which only the second kernel is unsupported.
write_kernels() {
    printf '.version 8.0\n.target sm_%s\n.address_size 64\n' "$2"
    seq "$1" | sed 's/.*/.entry k&() { ret; }/; 2s/ret/zap/'
}

# embed LIBRARY IMAGE...: makes a library with one fatbin of these images, such as sm=80,file=a.ptx.
embed() {
    local images=("${@:2}")
    "${NVCC%/*}/fatbinary" --create=embedded.fatbin -64 "${images[@]/#/--image3=kind=ptx,}"
    echo '.section .nv_fatbin, "a"; .incbin "embedded.fatbin"' | cc -shared -z noexecstack -xassembler - -o "$1"
}

test_chooses_the_ptx_that_a_run_would() {
    mkdir choice
    write_kernels 1 80 >sound.ptx
    write_kernels 2 90 >unsupported.ptx
    write_kernels 1 90 >newer.ptx
    embed choice/both.so sm=80,file=sound.ptx sm=90,file=unsupported.ptx
    expect_status 0 accel-run --inspect choice
    expect_status 1 accel-run --arch 90 --inspect choice
    embed choice/newer.so sm=90,file=newer.ptx
    expect_status 1 accel-run --inspect choice
}

test_much_code_is_sampled_unless_all_is_asked_for() {
    { write_kernels 4 80 && printf '.file 1 "' && head -c 33M /dev/zero | tr '\0' x && echo '"'; } >large.ptx
    embed large.so sm=80,file=large.ptx
    expect_status 0 accel-run --inspect large.so
    expect_match stdout '^Only a sample.*--inspect-full'
    expect_status 1 accel-run --inspect-full large.so
    expect_match stdout 'LACKING .*k2.*zap'
    expect_no_match stdout sample
}

test_folder() {
    mkdir -p 'dossier é/lib' empty
    cc -shared -xc /dev/null -Wl,-soname,libown.so -o 'dossier é/libown.so'
    link_with shared 13 -shared squares13.o -Xlinker --no-as-needed -L'dossier é' -lown -o 'dossier é/lib/a.so'
    ln -s a.so 'dossier é/lib/again.so'
    ln -s .. 'dossier é/lib/loop'
    cp "$FIXTURES/acts.c" sass.o 'dossier é'
    expect_status 0 accel-run --inspect 'dossier é'
    expect_equal "$(grep -v '^ ' stdout | paste -sd,)" 'dossier é/lib/a.so,dossier é will run'
    rm 'dossier é/libown.so'
    expect_status 1 accel-run --inspect 'dossier é'
    expect_match stdout 'LACKING +the library libown.so'
    expect_status 0 accel-run --inspect empty
    expect_match stdout '^empty links no CUDA'
}

# install_package NAME MODULE LIBRARY [REQUIREMENT]: as pip would, with a module that must not run.
install_package() {
    local information=site-packages/${1//-/_}-1.dist-info
    mkdir -p "$information" "site-packages/$2" "site-packages/$2.libs"
    echo 'raise SystemExit(1)' >"site-packages/$2/__init__.py"
    cp "$3" "site-packages/$2.libs"
    printf 'Name: %s\nVersion: 1\n%s\n' "$1" "${4:+Requires-Dist: $4}" >"$information/METADATA"
    printf '%s,,\n' "$2/__init__.py" "$2.libs/$3" >"$information/RECORD"
}

test_python_package() {
    local -x PYTHONPATH=$PWD/site-packages
    install_package good-gpu good libsquares.so 'bad-gpu; extra == "docs"'
    install_package bad-gpu bad libsass.so 'needy>=1'
    install_package needy needy_module libsquares.so 'bad-gpu>=1'
    expect_status 0 accel-run --inspect good
    expect_match stdout '/good.libs/libsquares.so$'
    expect_status 0 accel-run --inspect good-gpu
    expect_match stdout '^good-gpu will run$'
    expect_status 1 accel-run --inspect needy_module
    expect_match stdout "LACKING +PTX for the kernel.*try conda-forge's build"
}

test_pytorch_needs_no_ptx() {
    cp libsass.so libtorch_cuda.so
    expect_status 0 accel-run --inspect libtorch_cuda.so
    expect_match stdout 'CPU kernels run in their place'
    expect_status 1 accel-run --torch-kernels cuda --inspect libtorch_cuda.so
    expect_match stdout 'conda install -c conda-forge pytorch-gpu'
}

run_tests
