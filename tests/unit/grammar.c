/* Whatever ptxas accepts, loads. The files in spellings/ describe many spellings, most of them
 * wrong, and ptxas is asked about each one that we refuse. Their lines are:
 *
 *   around TEXT         the module that later spellings go into, at its @@
 *   each TEXT           what surrounds each one of them there, likewise
 *   define NAME TEXT    ‹NAME› stands for the text
 *   differs NAME: REGEX a known difference. It must match a spelling that only ptxas accepts
 *   vary INSTRUCTION    the instruction with one more ‹MODIFIER› or one fewer, with one more
 *                       operand or one fewer, and with each operand replaced by each ‹OPERAND›, or
 *                       for the first by each ‹FIRST_OPERAND›
 *   TEXT                spellings
 *
 * In any text, «a¦b» stands for each of a and b, ¶ for a line end, and § for a number that keeps
 * one spelling's names apart from another's. */
#include <regex.h>

#include "base/names.h"
#include "tests/unit/engine/harness.h"
#include "tests/unit/ptxas.h"

typedef VEC(char *) strings;

struct difference {
    char *name;
    regex_t pattern;
    bool was_seen;
};

struct survey {
    const char *around, *each;
    struct names definitions;
    VEC(struct difference) differences;
    strings refused; /* by us, and not yet put to ptxas */
    size_t tried, loaded, unlisted;
};

/* Texts. */

static void add_resolved(struct text *out, const char *text, size_t length, size_t number)
{
    for (const char *end = text + length; text < end;) {
        size_t plain = MIN(strcspn(text + 1, "\xc2") + 1, (size_t)(end - text));
        if (starts_with(text, "§")) {
            text_add(out, "%zu", number);
            text += strlen("§");
        } else if (starts_with(text, "¶")) {
            text_add(out, "\n");
            text += strlen("¶");
        } else {
            text_add(out, "%.*s", (int)plain, text);
            text += plain;
        }
    }
}

static void add_before_hole(struct text *out, const char *frame, size_t number)
{
    add_resolved(out, frame, (size_t)(strstr(frame, "@@") - frame), number);
}

static void add_after_hole(struct text *out, const char *frame, size_t number)
{
    const char *rest = strstr(frame, "@@") + 2;
    add_resolved(out, rest, strlen(rest), number);
}

/* Each spelling gets a line, after the first `*skipped`. */
static struct text module_of(const struct survey *survey, char *const *spellings, size_t count,
                             size_t *skipped)
{
    struct text ptx = {0};
    add_before_hole(&ptx, survey->around, 0);
    *skipped = 0;
    for (const char *c = text_string(&ptx); *c; c++)
        *skipped += *c == '\n';
    for (size_t i = 0; i < count; i++) {
        add_before_hole(&ptx, survey->each, i);
        add_resolved(&ptx, spellings[i], strlen(spellings[i]), i);
        add_after_hole(&ptx, survey->each, i);
        text_add(&ptx, "\n");
    }
    add_after_hole(&ptx, survey->around, 0);
    return ptx;
}

/* The two opinions. */

static bool loads(const struct survey *survey, char *spelling, struct text *why_not)
{
    struct text ptx = module_of(survey, &spelling, 1, &(size_t){0});
    struct harness harness = {0};
    bool loaded = harness_load(&harness, ptx.chars);
    for (size_t i = 0; loaded && i < program_kernel_count(harness.program); i++)
        loaded = harness_find(&harness, program_kernel_name(harness.program, i)) == LOOKUP_FOUND;
    if (!loaded && why_not)
        text_add(why_not, "%s", harness_error(&harness));
    harness_free(&harness);
    text_free(&ptx);
    return loaded;
}

static void note_difference(struct survey *survey, char *spelling)
{
    bool is_listed = false;
    VEC_EACH (difference, &survey->differences)
        if (regexec(&difference->pattern, spelling, 0, NULL, 0) == 0)
            is_listed = difference->was_seen = true;
    if (is_listed)
        return;
    struct text why_not = {0};
    loads(survey, spelling, &why_not);
    fprintf(stderr, "only ptxas accepts: %s\t%s\n", spelling, text_string(&why_not));
    text_free(&why_not);
    survey->unlisted++;
}

/* Moves those in which ptxas finds no error to the front, and gives their number. `*accepted` says
 * whether that is because it accepted them all. */
static size_t sift(const struct survey *survey, char **spellings, size_t count, bool *accepted)
{
    enum { BATCH = 4000 };
    size_t kept = 0;
    *accepted = true;
    for (size_t first = 0; first < count;) {
        bool is_bad[BATCH] = {0};
        struct ptxas_errors errors = {.count = MIN(count - first, (size_t)BATCH), .is_bad = is_bad};
        struct text ptx = module_of(survey, spellings + first, errors.count, &errors.skipped);
        *accepted &= ptxas_accepts(ptx.chars, &errors);
        text_free(&ptx);
        for (size_t i = 0; i < errors.lines_read; i++, first++) {
            char *spelling = spellings[first];
            if (is_bad[i])
                continue;
            spellings[first] = spellings[kept];
            spellings[kept++] = spelling;
        }
    }
    return kept;
}

static void ask_ptxas(struct survey *survey, char **spellings, size_t count)
{
    bool accepted;
    size_t kept = sift(survey, spellings, count, &accepted);
    if (accepted) {
        for (size_t i = 0; i < count; i++)
            note_difference(survey, spellings[i]);
    } else if (kept < count) {
        ask_ptxas(survey, spellings, kept);
    } else if (count > 1) { /* the errors of its later phases name no line */
        ask_ptxas(survey, spellings, count / 2);
        ask_ptxas(survey, spellings + count / 2, count - count / 2);
    }
}

static void settle(struct survey *survey)
{
    ask_ptxas(survey, survey->refused.items, survey->refused.count);
    VEC_EACH (spelling, &survey->refused)
        free(*spelling);
    survey->refused.count = 0;
}

static void try_spelling(struct survey *survey, char *spelling)
{
    survey->tried++;
    if (loads(survey, spelling, NULL)) {
        survey->loaded++;
        return;
    }
    /* Whole modules, and spellings of several lines, cannot share a text with others. */
    bool stands_alone = strcmp(survey->around, "@@") == 0 || strstr(spelling, "¶");
    if (stands_alone)
        ask_ptxas(survey, &spelling, 1);
    else
        VEC_PUSH(&survey->refused, strdup(spelling));
}

/* Generating spellings. */

/* The ¦ or » that ends the choice which starts at `text`. */
static const char *end_of_choice(const char *text)
{
    for (int depth = 0; depth || !(starts_with(text, "¦") || starts_with(text, "»")); text++) {
        if (!*text)
            ck_abort_msg("a « is never closed");
        depth += starts_with(text, "«") - starts_with(text, "»");
    }
    return text;
}

static void expand(struct survey *survey, char *pattern);

/* Expands the pattern with `middle` in the place of what lies from `start` to `end`. */
static void splice(struct survey *survey, const char *pattern, const char *start, const char *end,
                   struct slice middle)
{
    struct text text = {0};
    text_add(&text, "%.*s%.*s%s", (int)(start - pattern), pattern, SLICE_ARG(middle), end);
    expand(survey, text.chars);
    text_free(&text);
}

static void expand(struct survey *survey, char *pattern)
{
    const char *open = strstr(pattern, "«"), *use = strstr(pattern, "‹");
    if (open) {
        const char *close = open;
        while (!starts_with(close, "»"))
            close = end_of_choice(close + strlen("¦"));
        for (const char *mark = open, *next; mark != close; mark = next) {
            const char *choice = mark + strlen("¦");
            next = end_of_choice(choice);
            splice(survey, pattern, open, close + strlen("»"),
                   (struct slice){choice, (size_t)(next - choice)});
        }
    } else if (use) {
        const char *name = use + strlen("‹"), *close = strstr(name, "›");
        const char *definition =
            names_get(&survey->definitions, (struct slice){name, (size_t)(close - name)});
        if (!definition)
            ck_abort_msg("not defined: %s", use);
        splice(survey, pattern, use, close + strlen("›"), slice_of(definition));
    } else {
        try_spelling(survey, pattern);
    }
}

/* Operands are parted by ", ", and the items within one by "," alone. */
static void vary(struct survey *survey, char *instruction)
{
    const char *operands = instruction + strcspn(instruction, " ;");
    const char *end = strchr(operands, ';');
    expand(survey, instruction);
    splice(survey, instruction, operands, operands, slice_of(".‹MODIFIER›"));
    for (const char *dot = instruction + strcspn(instruction, ". ;"), *next; *dot == '.';
         dot = next) {
        next = dot + 1 + strcspn(dot + 1, ". ;");
        splice(survey, instruction, dot, next, slice_of(""));
    }
    if (operands == end)
        return;
    splice(survey, instruction, end, end, slice_of(", «r¦l¦p¦0»"));
    for (const char *start = operands + 1, *next; start < end; start = next + 2) {
        next = strstr(start, ", ") ?: end;
        splice(survey, instruction, start, next,
               slice_of(start == operands + 1 ? "‹FIRST_OPERAND›" : "‹OPERAND›"));
        if (next == end && start != operands + 1)
            splice(survey, instruction, start - 2, end, slice_of(""));
    }
}

/* The files. */

static char *after_keyword(char *line, const char *keyword)
{
    return starts_with(line, keyword) ? line + strlen(keyword) : NULL;
}

static void read_line(struct survey *survey, char *line)
{
    char *rest;
    if ((rest = after_keyword(line, "around "))) {
        settle(survey);
        survey->around = rest;
        survey->each = "@@";
    } else if ((rest = after_keyword(line, "each "))) {
        settle(survey);
        survey->each = rest;
    } else if ((rest = after_keyword(line, "define "))) {
        struct slice name = slice_of(strsep(&rest, " "));
        names_set(&survey->definitions, name, rest);
    } else if ((rest = after_keyword(line, "differs "))) {
        struct difference *difference =
            VEC_PUSH(&survey->differences, (struct difference){.name = strsep(&rest, ":")});
        ck_assert_int_eq(regcomp(&difference->pattern, rest + 1, REG_EXTENDED | REG_NOSUB), 0);
    } else if ((rest = after_keyword(line, "vary "))) {
        vary(survey, rest);
    } else if (*line && !starts_with(line, "// ")) {
        expand(survey, line);
    }
}

static char *read_spellings(const char *name)
{
    char path[PATH_MAX], *contents = NULL;
    snprintf(path, sizeof path, "%s/tests/unit/spellings/%s.txt", getenv("SOURCE_DIR"), name);
    FILE *file = fopen(path, "r");
    ck_assert_msg(file, "cannot read %s", path);
    ck_assert_int_gt(getdelim(&contents, &(size_t){0}, '\0', file), 0);
    fclose(file);
    return contents;
}

static void compare_with_ptxas(const char *name)
{
    struct survey survey = {0};
    char *contents = read_spellings(name);
    for (char *rest = contents; rest;)
        read_line(&survey, strsep(&rest, "\n"));
    settle(&survey);
    printf("# %s: %zu spellings, of which %zu load\n", name, survey.tried, survey.loaded);
    fflush(stdout);

    ck_assert_uint_gt(survey.loaded, 0);
    ck_assert_msg(!survey.unlisted, "%zu spellings that ptxas accepts do not load: see stderr",
                  survey.unlisted);
    VEC_EACH (difference, &survey.differences) {
        ck_assert_msg(difference->was_seen, "'%s' is no longer a difference", difference->name);
        regfree(&difference->pattern);
    }
    VEC_FREE(&survey.differences);
    VEC_FREE(&survey.refused);
    names_free(&survey.definitions);
    free(contents);
}

static const char *const files[] = {"declarations", "instructions", "matrices"};

START_TEST(what_ptxas_accepts_loads)
{
    compare_with_ptxas(files[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("grammar");
    for (int i = 0; i < (int)COUNT_OF(files); i++) {
        TCase *tests = tcase_create(files[i]);
        tcase_add_unchecked_fixture(tests, make_root, remove_root);
        tcase_set_timeout(tests, 300);
        tcase_add_loop_test(tests, what_ptxas_accepts_loads, i, i + 1);
        suite_add_tcase(suite, tests);
    }
    return suite;
}
