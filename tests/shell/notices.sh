#!/bin/bash
# Tests that no package can be made without the licence of each third-party work in it.
source "$SOURCE_DIR/tests/shell/harness.bash"

test_the_build_has_every_text() {
    local notices=$BUILD_DIR/packaging/third-party-notices
    expect_match "$notices" 'Copyright .*Frances Y. Kuo and Stephen Joe'
    expect_no_match "$notices" 'MISSING|NVIDIA'
}

test_no_package_without_a_licence_text() {
    mkdir -p installed/{bin,share/doc/accel-run} scripts/gen mock
    touch installed/bin/accel-run
    # This copy of the script has no .deps beside it, so it cannot find Joe and Kuo's licence.
    cp "$SOURCE_DIR/scripts/gen/notices.py" scripts/gen
    expect_status 0 scripts/gen/notices.py installed/share/doc/accel-run/third-party-notices sobol cc
    expect_match stderr 'found no notice'

    cat >mock/meson <<END
#!/bin/bash
cp -a "$PWD/installed" "\${*: -1}"
END
    chmod +x mock/meson
    PATH=$PWD/mock:$PATH expect_status 1 "$SOURCE_DIR/scripts/package" "$BUILD_DIR" packages
    expect_match stderr 'MISSING LICENCE TEXT: .*sobol/LICENSE'
    expect_equal "$(ls packages)" ''
}

run_tests
