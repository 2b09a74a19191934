#!/bin/bash
# Tests --check on programs with planted bugs, and the options --suppressions and --junit.
source "$SOURCE_DIR/tests/shell/harness.bash"

"$NVCC" -g -lineinfo -gencode arch=compute_90,code=compute_90 "$FIXTURES/planted/main.cu" -o planted

test_each_planted_bug_is_found_at_its_line_and_not_once_corrected() {
    python3 "$FIXTURES/planted/judge.py" '*.cuh' ./planted --threads 3
}

test_a_finding_says_what_where_and_whose() {
    expect_status 99 accel-run --check ./planted one_too_many
    expect_equal "$(sed -n '1,2s/^accel-run: //p' stderr)" \
        "out-of-bounds: 4-byte store, 0 bytes past the end of a 400-byte device allocation
  in kernel number(int*, int)"
    expect_match stderr '^accel-run:   by block \(3,0,0\), thread \(4,0,0\) at .*memory\.cuh:[0-9]+$'
    expect_match <(sed '/allocated at/q' stderr) '#[0-9] plant_one_too_many.* at .*memory\.cuh:[0-9]+$'
    expect_match <(sed -n '/allocated at/,$p' stderr) '#[0-9] Buffer<int>::Buffer.* at .*main\.cu:[0-9]+$'
    expect_match stderr 'would have exited with 0, but --check found a bug'

    expect_status 99 accel-run --check=memory ./planted into_the_next_tile
    expect_match stderr "0 bytes past the end of the 128-byte shared variable 'left'$"
    expect_status 99 accel-run --check=memory ./planted past_a_variable
    expect_match stderr "0 bytes past the end of the 32-byte variable 'table'$"
}

test_only_the_checks_that_are_asked_for_run() {
    expect_status 0 accel-run ./planted one_too_many
    expect_status 0 accel-run --check=race,init,sync,leak ./planted one_too_many
    expect_status 0 accel-run --check=memory,race,init,sync ./planted device_leak
    ACCEL_CHECK=1 expect_status 99 accel-run ./planted device_leak
    expect_status 125 accel-run --check=memory,races ./planted
    expect_match stderr 'memory, race, init, sync, leak'
}

test_every_set_of_instructions_finds_the_same_byte() {
    local simd
    for simd in portable avx2; do
        ACCEL_SIMD=$simd expect_status 99 accel-run --check=memory ./planted one_byte_past_a_large_block
        expect_match stderr '1-byte load, 0 bytes past the end of a 3145733-byte'
        ACCEL_SIMD=$simd expect_status 0 accel-run --check=memory --devices 2 ./planted
    done
}

test_repeats_are_folded() {
    expect_status 99 accel-run --check ./planted device_leak
    expect_equal "$(grep -c '^accel-run: leak:' stderr)" 1
    expect_match stderr '^accel-run:   3 x leak at .*memory\.cuh:[0-9]+, 300 bytes in all$'
    expect_status 99 accel-run --check --report report.json ./planted overrun_of_managed
    expect_equal "$(query report.json '[(f["count"], f["allocation"]["bytes"], f["allocation"]["kind"]) for f in report["processes"][0]["findings"]]')" \
        "[(24, 160, 'managed')]"
}

test_a_child_fails_the_run_and_odd_names_are_escaped() {
    local odd=$'a"<b>&\x01\xff\xc3\xa9'
    cp planted "$odd"
    # shellcheck disable=SC2016 # for the inner shell
    expect_status 99 accel-run --check=memory,leak --report report.json --junit=junit.xml \
        sh -c '"./$0" past_a_local_array; cd /; exit 0' "$odd"
    expect_equal "$(query report.json 'report["bug_found"], report["work_not_done"]')" "(True, False)"
    expect_equal "$(query junit.xml '[(s.get("tests"), s.get("failures"), len(s)) for s in root]')" \
        "[('3', '1', 3), ('1', '1', 1)]"
    expect_equal "$(query junit.xml 'root[0][0].get("classname"), root[0][0][0].get("type"), root[0][1].get("name")')" \
        "('a\"<b>&\\ufffd\\ufffd\\xe9', 'out-of-bounds', 'leak')"
    expect_equal "$(query junit.xml '"in kernel void use_locals<10>(int*, int)" in root[0][0][0].text')" True
}

test_junit_of_a_clean_run() {
    expect_status 0 accel-run --check --devices 2 --junit junit.xml ./planted
    expect_equal "$(query junit.xml 'len(root.findall(".//testcase")), root.findall(".//failure")')" "(8, [])"
}

test_suppressions() {
    local rule
    for rule in 'memory:number(int*, int)' '*:_Z6number' 'memory: planted/*.cuh:' 'memory:plant_one*many'; do
        printf '# Not ours.\n\n%s\n' "$rule" >rules
        expect_status 0 accel-run --check --suppressions rules --report report.json ./planted one_too_many
        expect_equal "$(<stderr)" ""
        expect_equal "$(query report.json 'report["processes"][0]["suppressed_findings"]')" 1
    done
    printf 'race:number\nmemory:numbers\nleak:plant_pool_leak' >rules
    expect_status 99 accel-run --check --suppressions=rules ./planted one_too_many
    expect_status 0 accel-run --check --suppressions=rules ./planted pool_leak

    printf '\xef\xbb\xbfmemory:number\r\n# %5000s\r\n' long >rules
    expect_status 0 accel-run --check --suppressions=rules ./planted one_too_many
    printf '# From an old Mac.\rmemory:number\rrace:a\r' >rules
    expect_status 0 accel-run --check --suppressions=rules ./planted one_too_many
    printf 'race:a\r\n\r\nrace:b\rnumber\r' >rules
    expect_status 125 accel-run --check --suppressions rules ./planted
    expect_match stderr 'rules: line 4: expected CHECK:PATTERN'
    echo memory:number | iconv -t UTF-16 >rules
    expect_status 125 accel-run --check --suppressions rules ./planted
    expect_match stderr 'line 1: .*save the file as UTF-8'

    printf 'race:a\nnumber\n' >rules
    expect_status 125 accel-run --check --suppressions rules ./planted
    expect_match stderr 'rules: line 2: expected CHECK:PATTERN'
    expect_status 125 accel-run --check --suppressions missing ./planted
    expect_match stderr 'missing: No such file'
}

run_tests
