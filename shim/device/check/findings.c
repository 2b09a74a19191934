/* Folds repeated findings by kind and place, applies the suppressions, and writes out the whole
 * set. */
#include "shim/device/check/findings.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/log.h"
#include "base/run/suppressions.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/large_stack.h"
#include "base/threads/lock.h"
#include "shim/device/check/finding_format.h"

enum { MAX_LOGGED = 100 };

typedef VEC(struct finding *) finding_list;

/* Per process, like the report. */
static struct finding_store {
    struct mutex lock;
    struct names by_place;
    finding_list unpublished, published;
    size_t suppressed_count;
} store = {.lock = MUTEX(LOCK_LEAF)};

struct finding_party party_at(const struct code_place *place, const char *action)
{
    struct finding_party party = {action, place->block, place->thread, {0}};
    for (const struct source_line *at = place->lines; at < place->lines + place->line_count; at++)
        VEC_PUSH(&party.lines,
                 (struct line_of_code){text_format("%.*s", SLICE_ARG(at->file)), at->line});
    return party;
}

/* The key by which repeats are recognised, for the caller to free. */
static char *place_of(const struct finding *finding)
{
    char *text;
    FILE *out = text_open(&text);
    fprintf(out, "%d", finding->kind);
    if (finding->symbol)
        fprintf(out, " %s", finding->symbol);
    else
        fprintf(out, " %p", (void *)(finding->backtrace ?: finding->allocation.made));
    VEC_EACH (line, &finding->party.lines)
        fprintf(out, " %s:%u", line->file, line->line);
    if (finding->other_symbol) {
        fprintf(out, " %s", finding->other_symbol);
        VEC_EACH (line, &finding->other.lines)
            fprintf(out, " %s:%u", line->file, line->line);
    } else {
        fprintf(out, " %p", (void *)finding->other_backtrace);
    }
    fclose(out);
    return text;
}

static void free_party(struct finding_party *party)
{
    VEC_EACH (line, &party->lines)
        free(line->file);
    VEC_FREE(&party->lines);
}

struct finding *findings_add(struct finding finding)
{
    char *place = place_of(&finding);
    HOLD(&store.lock);
    struct finding *kept = names_get(&store.by_place, slice_of(place));
    if (kept) {
        kept->leaked_bytes += finding.leaked_bytes;
        free(place);
        free(finding.message);
        free(finding.symbol);
        free_party(&finding.party);
        free_party(&finding.other);
    } else {
        kept = memcpy(xcalloc(1, sizeof finding), &finding, sizeof finding);
        names_set(&store.by_place, slice_of(place), kept);
        VEC_PUSH(&store.unpublished, kept);
    }
    kept->count++;
    return kept;
}

static suppression_list suppressions;

/* The suppressions are loaded at once, so that reading them needs no lock, and because the program
 * may later change its directory or its user. */
__attribute__((constructor)) static void load_suppressions(void)
{
    KEEP_ERRNO;
    struct diag diag;
    const char *path = options()->suppressions;
    if (path && !suppressions_load(&suppressions, path, &diag))
        log_message("%s", diag.text);
}

static bool party_is_suppressed(unsigned check, const struct finding_party *party)
{
    VEC_EACH (line, &party->lines) {
        SCOPED_TEXT place = text_format("%s:%u", line->file, line->line);
        if (suppressions_match(&suppressions, check, place))
            return true;
    }
    return false;
}

static bool work_is_suppressed(unsigned check, const char *symbol,
                               const struct finding_party *party, const struct backtrace *trace)
{
    SCOPED_TEXT kernel = symbol ? demangle(symbol) : NULL;
    if (suppressions_match(&suppressions, check, kernel) ||
        suppressions_match(&suppressions, check, symbol) || party_is_suppressed(check, party))
        return true;
    for (size_t i = 0; trace && i < trace->frames.count; i++) {
        SCOPED_TEXT text = host_frame_text(&trace->frames.items[i]);
        if (suppressions_match(&suppressions, check, text) ||
            suppressions_match(&suppressions, check, trace->frames.items[i].object))
            return true;
    }
    return false;
}

static bool is_suppressed(const struct finding *finding)
{
    unsigned check = finding_check(finding);
    return work_is_suppressed(check, finding->symbol, &finding->party,
                              finding_backtrace(finding)) ||
           work_is_suppressed(check, finding->other_symbol, &finding->other,
                              finding->other_backtrace);
}

static void log_finding(const struct finding *finding)
{
    SCOPED_TEXT text = finding_text(finding);
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
        log_message("%.*s", (int)strcspn(line, "\n"), line);
}

static finding_list take_unpublished(void)
{
    HOLD(&store.lock);
    finding_list taken = store.unpublished;
    store.unpublished = (finding_list){0};
    return taken;
}

static void publish(struct finding *finding)
{
    HOLD(&store.lock);
    if (is_suppressed(finding)) {
        store.suppressed_count++;
        return;
    }
    verdict_bug_found();
    VEC_PUSH(&store.published, finding);
    if (store.published.count <= MAX_LOGGED)
        log_finding(finding);
    else if (store.published.count == MAX_LOGGED + 1)
        log_message("further findings go only to --report and --junit");
}

void findings_publish(void)
{
    finding_list fresh = take_unpublished();
    VEC(struct backtrace *) traces = {0};
    VEC_EACH (finding, &fresh) {
        VEC_PUSH(&traces, (*finding)->backtrace);
        VEC_PUSH(&traces, (*finding)->other_backtrace);
        VEC_PUSH(&traces, (*finding)->allocation.made);
        VEC_PUSH(&traces, (*finding)->allocation.freed);
    }
    if (traces.count)
        backtraces_resolve(traces.items, traces.count);
    VEC_EACH (finding, &fresh)
        publish(*finding);
    VEC_FREE(&traces);
    VEC_FREE(&fresh);
}

static void publish_all(UNUSED void *argument)
{
    findings_publish();
}

/* A signal stack is too small for reading debug information. */
void findings_publish_in_handler(void)
{
    call_on_large_stack(publish_all, NULL);
}

const struct finding *findings_get(size_t index)
{
    HOLD(&store.lock);
    return index < store.published.count ? store.published.items[index] : NULL;
}

size_t findings_count(void)
{
    HOLD(&store.lock);
    return store.published.count;
}

size_t findings_count_suppressed(void)
{
    HOLD(&store.lock);
    return store.suppressed_count;
}

void findings_log_summary(void)
{
    enum { MAX_LINES = 100 };
    size_t count = findings_count(), suppressed = findings_count_suppressed();
    if (!count)
        return;
    SCOPED_TEXT aside = text_format(suppressed ? ", and %zu suppressed" : "", suppressed);
    log_message("--check has %zu finding%s in %s%s:", count, count == 1 ? "" : "s",
                program_invocation_short_name, aside);
    for (size_t i = 0; i < MIN(count, MAX_LINES); i++) {
        const struct finding *finding = findings_get(i);
        SCOPED_TEXT title = finding_title(finding);
        SCOPED_TEXT bytes = text_format(finding->leaked_bytes ? ", %" PRIu64 " bytes in all" : "",
                                        finding->leaked_bytes);
        log_message("  %" PRIu64 " x %s%s", (uint64_t)finding->count, title, bytes);
    }
}

void findings_write_json(FILE *out)
{
    const struct finding *finding;
    for (size_t i = 0; (finding = findings_get(i)); i++) {
        fputs(i ? "," : "", out);
        finding_write_json(out, finding);
    }
}

size_t findings_write_junit(FILE *out, const char *suite)
{
    unsigned passed = options()->checks;
    size_t count = 0;
    for (const struct finding *finding; (finding = findings_get(count)); count++) {
        finding_write_junit(out, suite, finding);
        passed &= ~finding_check(finding);
    }
    for (; passed; passed &= passed - 1, count++)
        check_write_passed_junit(out, suite, passed & -passed);
    return count;
}
