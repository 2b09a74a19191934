#!/bin/bash
# Tests that the manual and the tree agree: links and anchors resolve, the paths that either names
# in the other exist, and the README lists every page.
source "$SOURCE_DIR/tests/shell/harness.bash"

check_docs() {
    python3 "$FIXTURES/check_docs.py" "$@"
}

test_links_and_paths_resolve() {
    (cd "$SOURCE_DIR" && find ./* \( -path './build*' -o -name __pycache__ \) -prune -o -type f -print) >files
    expect_match files '^./README.md$'
    expect_status 0 check_docs "$SOURCE_DIR" <files
}

test_the_readme_lists_every_page() {
    local page
    while read -r page; do
        expect_match "$SOURCE_DIR/README.md" "^\|.*\]\($page\)"
    done < <(cd "$SOURCE_DIR" && find docs -name '*.md')
}

test_what_is_broken_is_named() {
    local manual=docs # a variable, so that this file itself names no missing page
    mkdir -p tree/{$manual,shim}
    cat >tree/$manual/page.md <<'END'
# A `good` heading
[a](#a-good-heading) [b](page.md#gone) [c](gone.md) [d](https://example.org/)
See shim/here.c, shim/NAME.c and shim/gone.c.
END
    echo "/* $manual/page.md and $manual/gone.md */" >tree/shim/here.c
    expect_status 1 check_docs tree < <(printf '%s\n' $manual/page.md shim/here.c)
    expect_equal "$(cut -d ' ' -f 2 stdout | xargs)" "page.md#gone gone.md shim/gone.c. $manual/gone.md"
}

run_tests
