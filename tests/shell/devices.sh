#!/bin/bash
# Tests which devices a process sees, and what NVML, nvidia-smi and build tools report about them.
source "$SOURCE_DIR/tests/shell/harness.bash"
source "$SOURCE_DIR/tests/shell/cuda.bash"

link_with shared 13 -isystem "$SOURCE_DIR/.deps/nvml/include" "$FIXTURES/devices.c" -o devices \
    -L"$BUILD_DIR/interpose" -lnvidia-ml -laccel

# expect_output TEXT ARG...: runs accel-run, which must say nothing itself.
expect_output() {
    expect_status 0 accel-run "${@:2}"
    expect_equal "$(cat stdout stderr)" "$1"
}

# expect_visible VALUE OUTPUT
expect_visible() {
    CUDA_VISIBLE_DEVICES=$1 expect_output "$2" --devices 4 ./devices visible
}

test_visible_devices() {
    local uuids
    mapfile -t uuids < <(accel-run --devices 4 nvidia-smi --query-gpu=uuid --format=csv,noheader)
    expect_output 'cudaSuccess 0' ./devices visible
    expect_output 'cudaSuccess 0 1 2' --devices 3 ./devices visible
    expect_visible '3, 1' 'cudaSuccess 3 1'
    expect_visible 0,2,-1,1 'cudaSuccess 0 2'
    expect_visible 1,4,2 'cudaSuccess 1'
    expect_visible 2,,1 'cudaSuccess 2'
    expect_visible "${uuids[2]},${uuids[0]:0:12}" 'cudaSuccess 2 0'
    expect_visible "${uuids[0]:0:6}" cudaErrorNoDevice
    expect_visible '' cudaErrorNoDevice
    expect_visible NoDevFiles cudaErrorNoDevice
    expect_visible 1,0,1 cudaErrorInvalidDevice
}

test_the_number_of_devices_is_checked() {
    expect_status 125 accel-run --devices 0 true
    expect_status 125 accel-run --devices=17 true
    expect_match stderr 'from 1 to 16'
}

test_nvml_agrees_with_the_runtime() {
    CUDA_VISIBLE_DEVICES=0,2 expect_output '' --devices 3 --arch 90 ./devices nvml
}

test_memory_statistics() {
    expect_status 0 accel-run --devices 2 --stats ./devices statistics
    expect_match stderr 'peak device memory on device 1: 3.0 MiB'
}

test_nvidia_smi_shows_every_gpu() {
    CUDA_VISIBLE_DEVICES='' expect_status 0 accel-run --devices 2 sh -c 'nvidia-smi -L'
    expect_match stdout '^GPU 1: .*emulated.* \(UUID: GPU-[0-9a-f-]{36}\)$'
    expect_status 0 accel-run --memory 2G nvidia-smi
    expect_match stdout 'Driver Version: [0-9.]+ +CUDA Version: 13\.5'
    expect_match stdout ' 0MiB / +2048MiB'
}

test_nvidia_smi_answers_queries() {
    expect_output $'index, memory.total [MiB], compute_cap, fan.speed [%]\n0, 512 MiB, 8.6, [N/A]' \
        --memory 512M --arch 86 nvidia-smi --query-gpu=index,memory.total,compute_cap,fan.speed --format=csv
    expect_output $'2, 8192\n0, 8192' --devices 3 \
        nvidia-smi -i 2,00000000:01:00.0 --query-gpu index,memory.free --format csv,noheader,nounits

    expect_output '4, 16' nvidia-smi --query-gpu=pcie.link.gen.max,pcie.link.width.current --format=csv,noheader

    local every
    every=$(accel-run nvidia-smi --help-query-gpu | cut -d '"' -f 2 | paste -sd ,)
    expect_status 0 accel-run nvidia-smi --query-gpu="$every" --format=csv
    expect_equal "$(<stderr)" ''

    expect_status 2 accel-run nvidia-smi --query-gpu=colour --format=csv
    expect_status 2 accel-run nvidia-smi --query-gpu=name
    expect_status 6 accel-run nvidia-smi -i 1
}

test_the_drivers_files() {
    expect_output '' --devices 3 python3 "$FIXTURES/driver_files.py"
    [[ ! -f /dev/nvidia2 ]] || fail "a real file was made in /dev"
}

test_the_drivers_files_in_the_shell() {
    local gpus=/proc/driver/nvidia/gpus
    expect_output '/dev/nvidia0 /dev/nvidia1' --devices 2 sh -c 'test -c /dev/nvidiactl && echo /dev/nvidia[0-9]*'
    expect_output /dev/nvidiactl find /dev -maxdepth 1 -name '*diactl' -perm 666
    expect_output "$gpus/0000:01:00.0/information"$'\n'"$gpus/0000:02:00.0/information" \
        --devices 2 find $gpus -type f
    expect_status 0 accel-run bash -c 'cd /dev && ls -l nvidia0'
    expect_match stdout '^crw-rw-rw-.* 195, 0 '
    expect_equal "$(<stderr)" ''
    expect_output "$(ls /dev)" --unpatched ls /dev
}

test_nvcc_builds_for_the_emulated_gpu() {
    expect_status 0 accel-run --arch 86 "$NVCC" -arch=native --dryrun -c "$FIXTURES/squares.cu"
    expect_match stderr 'sm_86'
}

run_tests
