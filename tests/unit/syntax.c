/* Tests the PTX parser: text may be laid out in any way, and text that is wrong is refused with its
 * position. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tests/unit/engine/differential/generator.h"
#include "tests/unit/engine/random.h"
#include "tests/unit/suite.h"

static struct harness harness;

static void tear_down(void)
{
    harness_free(&harness);
}

/* Layout. A '~' stands wherever space may, and a ' ' wherever it must. */

static const char spaced_unit[] =
    " .target sm_80~,~texmode_unified .address_size 64 "
    ".global .align 4 .u32 table~[~2~]~=~{~5~,~7~}~;~"
    ".func~(~.reg .u32 sum~)~twice~(~.reg .u32 x~)~{~add.u32 sum~,~x~,~x~;~ret~;~}~"
    ".visible .entry k~(~.param .u64 out~)~.maxntid 32~,~1~,~1~{~"
    ".reg .pred p~;~.reg .b32 %r<3>~;~.reg .b64 $a~,~_b~;~"
    "ld.param.u64 $a~,~[~out~]~;~ld.global.v2.u32~{~%r0~,~%r1~}~,~[~$a~+~8~]~;~"
    "ld.global.u32 %r2~,~[~table~+~4~]~;~"
    "again~:~call~(~%r2~)~,~twice~,~(~%r2~)~;~add.s32 %r0~,~%r0~,~-~1~;~"
    "setp.eq.u32 p~,~%r0~,~0~;~@~!~p bra again~;~"
    "{~mad.lo.u32 %r2~,~%r2~,~100~,~%r1~;~}~st.global.u32~[~$a~]~,~%r2~;~ret~;~}~";

static const struct {
    const char *start, *optional, *required;
} layouts[] = {
    {"", "", " "},
    {"", " ", " "},
    {"", "\t", "\t \t"},
    {"", "\n", "\n\n"},
    {"", "\r\n", "\r\n"},
    {"\xef\xbb\xbf", "", "\r\n"},
    {"", "/**/", "/* } \" ; .entry decoy() { // */"},
    {"", "/* two\n * lines **/", " "},
    {"", "// } \" /* .entry decoy() {\n", "// caf\xc3\xa9\r\n"},
};

START_TEST(any_layout_loads_the_same)
{
    struct text ptx = {0};
    text_add(&ptx, "%s%s.version 8.8", layouts[_i].start, layouts[_i].optional);
    for (const char *c = spaced_unit; *c; c++) {
        if (*c == '~' || *c == ' ')
            text_add(&ptx, "%s", *c == '~' ? layouts[_i].optional : layouts[_i].required);
        else
            text_add(&ptx, "%c", *c);
    }

    _Alignas(8) uint32_t data[] = {0, 0, 3, 42};
    bool ran =
        harness_load(&harness, ptx.chars) && harness_run(&harness, "k", EXTENT(1), EXTENT(1), data);
    ck_assert_msg(ran, "%s", harness_error(&harness));
    ck_assert_uint_eq(data[0], (7 << 3) * 100 + 42);
    ck_assert_uint_eq(program_kernel_count(harness.program), 1);
    harness_free(&harness);
    text_free(&ptx);
}
END_TEST

/* Statements, in a kernel that stores %r0 at the end. They start on line 7. */

#define KERNEL_START                                                                    \
    PTX_HEADER ".visible .entry k(.param .u64 out) {\n"                                 \
               ".reg .pred %p<2>; .reg .b16 %h<2>; .reg .b32 %r<4>; .reg .b64 %l<2>;\n" \
               "ld.param.u64 %l0, [out]; mov.b32 %r0, 0;\n"
#define KERNEL(statements) KERNEL_START statements "\nst.global.b32 [%l0], %r0;\nret;\n}\n"

static void expect_result(const char *ptx, uint32_t expected)
{
    uint32_t result = 1000;
    bool ran =
        harness_load(&harness, ptx) && harness_run(&harness, "k", EXTENT(1), EXTENT(1), &result);
    const char *statements = ptx + strlen(KERNEL_START);
    ck_assert_msg(ran, "%s: %s", statements, harness_error(&harness));
    ck_assert_msg(result == expected, "%s: got %#x, expected %#x", statements, result, expected);
    harness_free(&harness);
}

static const struct {
    const char *ptx;
    uint32_t result;
} accepted[] = {
    {KERNEL("mov.b32 %r0, 0X1fU;"), 31},
    {KERNEL("mov.b32 %r0, 017;"), 15},
    {KERNEL("mov.b32 %r0, 0b101;"), 5},
    {KERNEL("mov.b32 %r0, -2147483648;"), 0x80000000},
    {KERNEL("mov.b32 %r0, WARP_SZ;"), 32},
    {KERNEL("mov.b32 %r0, 1 + 2 * (3 << 2) - 8 / 4;"), 23},
    {KERNEL("mov.b32 %r0, (0xf0 & 0xcc) | ~0xffffffaa;"), 0xd5},
    {KERNEL("lop3.b32 %r0, 0xc, 0xa, 0, ~(0xf0 & 0xcc);"), ~8U},
    {PTX_HEADER ".func .attribute(.unified(1, 2)) (.reg .b32 r) f() { mov.b32 r, 5; }\n"
                ".entry k(.param .u64 out) { .reg .b32 r; .reg .b64 l; call (r), f; "
                "ld.param.u64 l, [out]; st.global.b32 [l], r; }",
     5},
    {KERNEL("mov.f32 %r0, .5;"), 0x3f000000},
    {KERNEL("mov.f32 %r0, 1.e1 - .2E+1;"), 0x41000000},
    {KERNEL("mov.u32 %r0, (1.0 < 2.0) + 2 * (1.5 >= 2.5) + 4 * (.5 != 1.);"), 5},
    {KERNEL("\n# 1 \"{a.cu\"\nmov.b32 %r0, 3;\n#line 2 \"b.cu\"\n"), 3},
    {KERNEL(".local .u32 a[4]; mov.b32 %r1, -1; st.local.u32 a[%r1+3], 7; ld.u32 %r0, [a+8];"), 7},
    {KERNEL(".global .v2 .u16 a[2] = {{1, 2}, {3, 4}}; mov.b64 %l1, 1; ld.u16 %r0, a[%l1];"), 3},
    {KERNEL(".param .u32 a[2]; mov.b32 %r1, 1; st.param.u32 a[%r1], 7; ld.param.u32 %r0, [a+4];"),
     7},
    {KERNEL(".shared .u32 a<2>; st.u32 [a0], 1; st.u32 [a1], 2; ld.u32 %r0, [a0];"), 1},
    {KERNEL(".local .u32 a<2>; st.u32 [a1], 1; st.u32 [a0], 2; ld.u32 %r0, [a1];"), 1},
    {KERNEL(".shared .u32 a[2]; mov.u32 %r1, a; add.u32 %r1, %r1, 0x10000; cvt.u16.u32 %h0, %r1;"
            "st.shared.u32 [%h0+4], 9; ld.u32 %r0, a[1];"),
     9},
    {KERNEL(".global .u32 a = 6; .global .u64 b = a; ld.u64 %l1, [b]; ld.u32 %r0, [%l1];"), 6},
    {KERNEL("t: .branchtargets z, t<2>; brx.idx 2, t; z: t0: trap; t1: mov.b32 %r0, 4;"), 4},
    {KERNEL(".global .align 32 .u64 a[4] = {1, 2, 3, 4}; st.global.v4.b64 [a], {10, _, 30, 40};"
            "ld.u32 %r0, a[1]; ld.u32 %r1, a[2]; add.u32 %r0, %r0, %r1;"),
     32},
    {KERNEL(".reg .b128 o; cvt.s16.s32 o, -2; mov.b128 {%r1, %r2, %r3, %r0}, o;"), 0xffffffff},
    {KERNEL(".reg .b128 o; mov.b128 o, {5, 6, 7, 8}; cvt.u32.u16 %r0, o;"), 5},
    {KERNEL(".shared .b8 a[130]; st.u8 [a], 0; mov.u32 %r0, %total_smem_size;"), 256},
    {KERNEL("mov.u32 %r0, %aggr_smem_size; .shared .b8 a[20]; st.u8 [a], 0;"), 128 + 1024},
    {KERNEL(".extern .func (.reg .b32 r) f(); call (%r0), f;") ".visible .func (.reg .b32 r) f() { "
                                                               "mov.b32 r, 3; }",
     3},
    {KERNEL("@!%is_explicit_cluster mov.b32 %r0, 2;"), 2},
    {PTX_HEADER ".func (.reg .b32 r) f(.param .b32 a, .param .b32 b) { ld.param.b32 r, [b]; }\n"
                ".entry k(.param .u64 out) { .reg .b32 r; .reg .b64 l; .param .b32 %P<2>;"
                "st.param.b32 [%P1], 8; st.param.b32 [%P0], 9; call (r), f, (%P0, %P1);"
                "call (_), f, (1, 2); ld.param.u64 l, [out]; st.global.b32 [l], r; }",
     8},
    {PTX_HEADER ".func (.reg .b32 r) f(.param .align 4 .b8 a[]) { ld.param.b32 r, [a+4]; }\n"
                ".entry k(.param .u64 out) { .reg .b32 r; .reg .b64 l; .param .align 4 .b8 z[8];"
                "st.param.b32 [z+4], 8; call (r), f, (z); ld.param.u64 l, [out]; st.b32 [l], r; }",
     8},
    {".version 1.3\n.target sm_13\n.align 4 .global .u32 unused<2>;\n"
     ".entry k { .param .u64 out; .reg .b32 r; .reg .b64 l; ex2.f32 r, 1.0; mov.u64 l, unused1;"
     "ld.param.u64 l, [out]; st.global.b32 [l], r; exit; }",
     0x40000000},
    {KERNEL("mov.b32 %r0, 0F3f800001;"), 0x3f800001},
    {KERNEL("mov.f32 %r0, 1.5;"), 0x3fc00000},
    {KERNEL("mov.f32 %r0, -2.5e-1;"), 0xbe800000},
    {KERNEL("mov.f32 %r0, 0d4000000000000000;"), 0x40000000},
    {KERNEL("mov.pred %p0, -1; selp.b32 %r0, 1, 2, %p0;"), 1},
    {KERNEL("add.u64 %l1, %l0, 4; ld.global.b32 %r0, [%l1+-4];"), 1000},
    {KERNEL("mov.b32 %r0, 1; { .reg .b32 %r0; mov.b32 %r0, 2; }"), 1},
    {KERNEL("{ bra l; trap; l: add.u32 %r0, %r0, 1; } { bra l; trap; l: add.u32 %r0, %r0, 2; }"),
     3},
    {KERNEL(".reg .b32 add; mov.b32 add, 4; add.u32 %r0, add, add;"), 8},
    {KERNEL(".reg .v2 .b16 v; mov.b16 v.x, 1; mov.b16 v.y, 2; mov.b32 %r0, v;"), 0x20001},
    {KERNEL(".pragma \"nounroll\"; .loc 1 2 3\nmov.b32 %r0, 9;") ".file 1 \"a{b.cu\"\n", 9},
    {KERNEL("mov.b32 %r0, 6;") ".section .debug_str {\nname:\n.b8 107,0\n.b64 name\n}\n", 6},
};

START_TEST(notation_is_understood)
{
    expect_result(accepted[_i].ptx, accepted[_i].result);
}
END_TEST

START_TEST(a_source_path_is_unescaped)
{
    static const char ptx[] =
        KERNEL(".loc 1 2 3\ntrap;") ".file 1 \"jos\\303\\251/a\\\\b\\\"\\tc\\d.cu\"\n";
    ck_assert_msg(harness_load(&harness, ptx), "%s", harness_error(&harness));
    ck_assert(!harness_run(&harness, "k", EXTENT(1), EXTENT(1), NULL));
    ck_assert_msg(strstr(harness_error(&harness), "josé/a\\b\"\tc\\d.cu:2"), "%s",
                  harness_error(&harness));
}
END_TEST

/* Each result depends on all the modifiers that can change one. */
static const struct {
    const char *opcode, *modifiers[4], *operands;
    uint32_t result;
} reorderings[] = {
    {"fma", {".rp", ".ftz", ".sat", ".f32"}, "%r0, 0f3F000001, 0f3F000001, 0f80000001", 0x3e800003},
    {"mad", {".hi", ".sat", ".s32"}, "%r0, 65536, 65536, 0x7fffffff", 0x7fffffff},
    {"ex2", {".approx", ".ftz", ".f32"}, "%r0, 0fC3020000", 0},
    {"cvt", {".rmi", ".ftz", ".sat", ".s32.f32"}, "%r0, 0fBF000000", 0xffffffff},
    {"ld", {".relaxed", ".gpu", ".global", ".u32"}, "%r0, [%l0]", 1000},
    {"atom", {".acquire", ".global", ".add", ".u32"}, "%r0, [%l0], 1", 1000},
    {"shf", {".r", ".clamp", ".b32"}, "%r0, 1, 2, 40", 2},
};

START_TEST(modifiers_come_in_any_order)
{
    unsigned count = reorderings[_i].modifiers[3] ? 4 : 3, orders = count == 4 ? 24 : 6;
    for (unsigned order = 0; order < orders; order++) {
        const char *left[4];
        memcpy(left, reorderings[_i].modifiers, sizeof left);
        struct text ptx = {0};
        text_add(&ptx, "%s%s", KERNEL_START, reorderings[_i].opcode);
        for (unsigned n = count, digits = order; n > 0; digits /= n--) {
            text_add(&ptx, "%s", left[digits % n]);
            left[digits % n] = left[n - 1];
        }
        text_add(&ptx, " %s; st.global.b32 [%%l0], %%r0; }", reorderings[_i].operands);
        expect_result(ptx.chars, reorderings[_i].result);
        text_free(&ptx);
    }
}
END_TEST

/* Refusals. */

struct position {
    unsigned line, column;
};

static bool is_refused(const char *ptx, const char *kernel_name)
{
    return !harness_load(&harness, ptx) || harness_find(&harness, kernel_name) == LOOKUP_INVALID;
}

/* Zeros if the message has none. */
static struct position reported_position(void)
{
    const char *found = strstr(harness.diag.text, "test.ptx:");
    if (!found)
        return (struct position){0};
    char *end;
    unsigned line = strtoul(found + strlen("test.ptx:"), &end, 10);
    return (struct position){line, *end == ':' ? strtoul(end + 1, NULL, 10) : 0};
}

/* A '`' comes just before the token to blame. A '?' marks only the line. */
static const char *const malformed[] = {
    KERNEL("`frobnicate.u32 %r0, %r1;"),
    KERNEL("  mov.b32 %r0, 1; `frobnicate;"),
    KERNEL("/* one\r\ntwo */\r\n`frobnicate;"),
    KERNEL("?add.banana.u32 %r0, %r1, %r2;"),
    KERNEL("?add %r0, %r1, %r2;"),
    KERNEL("?add.u32.u32 %r0, %r1, %r2;"),
    KERNEL("?add.rn.rz.f32 %r0, %r1, %r2;"),
    KERNEL("?add.rn.u32 %r0, %r1, %r2;"),
    KERNEL("?add.pred %p0, %p0, %p1;"),
    KERNEL("?popc.f32 %r0, %r1;"),
    KERNEL("?mul.u32 %r0, %r1, %r2;"),
    KERNEL("?mul.wide.u64 %l0, %l0, %l1;"),
    KERNEL("?setp.u32 %p0, %r1, %r2;"),
    KERNEL("?cvt.u32 %r0, %r1;"),
    KERNEL("?add.u32 %r0, %r1;"),
    KERNEL("?add.u32 %r0, %r1, %r2, %r3;"),
    KERNEL("?add.u32 %r0, %r1, ;"),
    KERNEL("?add.u32 %r0 %r1, %r2;"),
    KERNEL("add.u32 %r0, `%r4, 1;"),
    KERNEL("add.u32 %r0, %r1, `nowhere;"),
    KERNEL("{ .reg .b32 gone; } mov.b32 %r0, `gone;"),
    KERNEL("?add.u32 1, %r1, %r2;"),
    KERNEL("?mov.u32 %tid.x, 1;"),
    KERNEL("?mov.u32 %r0, %tid.q;"),
    KERNEL("?add.u64 %l1, %r1, %r2;"),
    KERNEL("?add.u32 %p0, %r1, %r2;"),
    KERNEL("?add.u32 %r0, [%l0], %r2;"),
    KERNEL("?@%r0 ret;"),
    KERNEL("?selp.b32 %r0, 1, 2, %r1;"),
    KERNEL("?mov.b64 %l1, {%r0, %r1, %r2};"),
    KERNEL("?mov.b32 %r0, 0x;"),
    KERNEL("?mov.b32 %r0, 0f3F80;"),
    KERNEL("?mov.b32 %r0, 1 / 0;"),
    KERNEL("mov.b32 %r0, `\x01;"),
    KERNEL("?ld.global.u32 %r0, %l0;"),
    KERNEL("?ld.global.u32 %r0, [%l0;"),
    KERNEL("?ld.global.u64 %r0, [%l0];"),
    KERNEL("?ld.global.v4.u32 {%r0, %r1}, [%l0];"),
    KERNEL("?st.const.u32 [%l0], %r0;"),
    KERNEL("?bra nowhere;"),
    KERNEL("?bra %r0;"),
    KERNEL("twice:\n?twice:"),
    KERNEL("?call nowhere;"),
    KERNEL("?.reg .b33 x;"),
    KERNEL("?.reg .b32 x<99999999999>;"),
    KERNEL("?.local .align 3 .b8 x[4];"),
    KERNEL("?.shared .b64 x[0x4000000000000000];"),
    KERNEL("?.local .b8 x[65536][65536][65536][65536];"),
    KERNEL("?.banana;"),
    PTX_HEADER ".func f(.reg .b32 a) { ret; }\n.entry k() {\n?call f, (1, 2);\n}",
    PTX_HEADER ".func f() {\n`frobnicate;\n}\n.entry k() { call f; }",
    PTX_HEADER "?.entry k(.param .u64) { ret; }",
    PTX_HEADER "?.entry k(.param .u64 a { ret; }",
    PTX_HEADER "?.entry k() { ret;",
    PTX_HEADER "?.entry k() { ret; /* }",
    PTX_HEADER "?.entry k() { .pragma \"; }",
    PTX_HEADER ".entry k() { ret; }\n?}",
    PTX_HEADER "?.global .u32 x[2] = {1, 2, 3};\n.entry k() { .reg .b64 a; mov.u64 a, x; }",
    PTX_HEADER "?.global .u64 x = nowhere;\n.entry k() { .reg .b64 a; mov.u64 a, x; }",
    ".version 8.8\n?.target banana\n.address_size 64\n.entry k() { ret; }",
    ".version 8.8\n.target sm_80\n?.address_size 32\n.entry k() { ret; }",
    "`int main() { return 0; }",
};

START_TEST(malformed_text_is_refused_with_its_position)
{
    const char *marked = malformed[_i], *mark = strpbrk(marked, "`?"), *line_start = marked;
    unsigned line = 1;
    for (const char *c = marked; c < mark; c++) {
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    }
    struct text ptx = {0};
    text_add(&ptx, "%.*s%s", (int)(mark - marked), marked, mark + 1);
    int length = strcspn(line_start, "\n");

    ck_assert_msg(is_refused(ptx.chars, "k"), "%.*s: accepted", length, line_start);
    struct position at = reported_position();
    bool column_fits = *mark == '`' ? at.column == mark - line_start + 1
                                    : at.column >= 1 && (int)at.column <= length;
    ck_assert_msg(at.line == line && column_fits, "%.*s, on line %u: %s", length, line_start, line,
                  harness.diag.text);
    harness_free(&harness);
    text_free(&ptx);
}
END_TEST

START_TEST(a_bad_kernel_spares_its_neighbours)
{
    ck_assert(harness_load(&harness, KERNEL("frobnicate;") ".entry good() { ret; }"));
    for (int attempt = 0; attempt < 2; attempt++) {
        harness.diag.text[0] = '\0';
        ck_assert_int_eq(harness_find(&harness, "k"), LOOKUP_INVALID);
        ck_assert_ptr_nonnull(strstr(harness.diag.text, "frobnicate"));
        ck_assert_int_eq(harness_find(&harness, "good"), LOOKUP_FOUND);
    }
}
END_TEST

static const struct {
    const char *before, *open, *middle, *close, *after;
} nestings[] = {
    {KERNEL_START, "{", "ret;", "}", "}"},
    {KERNEL_START "mov.b32 %r0, ", "(", "1", ")", "; }"},
    {KERNEL_START "mov.b32 %r0, ", "-", "1", "", "; }"},
    {KERNEL_START "mov.b32 %r0, ", "{", "1", "}", "; }"},
    {KERNEL_START "ld.b32 %r0, ", "[", "%l0", "]", "; }"},
    {KERNEL_START "add", ".rn", ".f32 %r0, %r0, %r0", "", "; }"},
    {KERNEL_START "add.u32 ", "%r0, ", "%r0", "", "; }"},
    {KERNEL_START "mov.b32 %r0, ", "long_name", "", "", "; }"},
    {PTX_HEADER ".global .u32 x[1] = ", "{", "1", "}",
     "; .entry k() { .reg .b64 a; mov.u64 a, x; }"},
};

/* Whether it loads is the engine's choice. Running out of stack is not. */
START_TEST(endless_repetition_loads_or_is_refused)
{
    enum { REPEATS = 300000 };
    struct text ptx = {0};
    text_add(&ptx, "%s", nestings[_i].before);
    for (int i = 0; i < REPEATS; i++)
        text_add(&ptx, "%s", nestings[_i].open);
    text_add(&ptx, "%s", nestings[_i].middle);
    for (int i = 0; i < REPEATS; i++)
        text_add(&ptx, "%s", nestings[_i].close);
    text_add(&ptx, "%s", nestings[_i].after);

    if (is_refused(ptx.chars, "k"))
        ck_assert_msg(reported_position().column > 0, "no position in: %s", harness.diag.text);
    else
        ck_assert_ptr_nonnull(harness.kernel);
    harness_free(&harness);
    text_free(&ptx);
}
END_TEST

static bool in_word(char c)
{
    return isalnum((unsigned char)c) || c == '%' || c == '_';
}

/* A word, a character or a longer stretch, somewhere in the text. */
static const char *random_piece(const struct text *text, struct random *random, int *length)
{
    const char *start = text->chars + random_below(random, text->length);
    *length = 1;
    if (random_one_in(random, 8)) {
        *length = strnlen(start, random_below(random, 100));
    } else if (in_word(*start) && !random_one_in(random, 4)) {
        while (start > text->chars && in_word(start[-1]))
            start--;
        for (*length = 0; in_word(start[*length]);)
            ++*length;
    }
    return start;
}

/* Exactly as long as it needs to be, so that a sanitiser sees any read past the end. */
static char *mutate(const struct text *text, struct random *random)
{
    static const char *const intruders[] = {
        "",      "{",    "}",    "(",    ")",     "[",  "]",          "<",
        ";",     ",",    "|",    "@",    "!",     "-",  ".",          ":",
        "\"",    "/*",   "_",    "\xff", "0",     "-1", "4294967296", "99999999999999999999",
        "1e999", "b128", "pred", "v4",   "f16x2",
    };
    int cut, length;
    const char *at = random_piece(text, random, &cut), *piece = random_piece(text, random, &length);
    if (random_one_in(random, 2)) {
        piece = RANDOM_ITEM(random, intruders);
        length = strlen(piece);
    }
    struct text mutant = {0};
    text_add(&mutant, "%.*s%.*s%s", (int)(at - text->chars), text->chars, length, piece,
             random_one_in(random, 50) ? "" : at + cut);
    return xreallocarray(mutant.chars, mutant.length + 1, 1);
}

START_TEST(mutants_load_or_are_refused)
{
    enum { ORIGINALS = 40, MUTANTS_EACH = 100 };
    struct random random = {test_seed()};
    unsigned refused = 0;
    for (int original = 0; original < ORIGINALS; original++) {
        struct generated kernel = generate_kernel(random_bits(&random));
        for (int i = 0; i < MUTANTS_EACH; i++) {
            char *mutant = mutate(&kernel.ptx, &random);
            if (is_refused(mutant, "generated")) {
                refused++;
                ck_assert_msg(reported_position().column > 0, "no position in: %s",
                              harness.diag.text);
            }
            harness_free(&harness);
            free(mutant);
        }
        text_free(&kernel.ptx);
    }
    ck_assert_uint_gt(refused, ORIGINALS * MUTANTS_EACH / 2);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("syntax");
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, any_layout_loads_the_same, 0, COUNT_OF(layouts));
    tcase_add_loop_test(tests, notation_is_understood, 0, COUNT_OF(accepted));
    tcase_add_loop_test(tests, modifiers_come_in_any_order, 0, COUNT_OF(reorderings));
    tcase_add_loop_test(tests, malformed_text_is_refused_with_its_position, 0, COUNT_OF(malformed));
    tcase_add_test(tests, a_bad_kernel_spares_its_neighbours);
    tcase_add_test(tests, a_source_path_is_unescaped);
    tcase_add_loop_test(tests, endless_repetition_loads_or_is_refused, 0, COUNT_OF(nestings));
    tcase_add_test(tests, mutants_load_or_are_refused);

    Suite *suite = suite_create("syntax");
    suite_add_tcase(suite, tests);
    return suite;
}
