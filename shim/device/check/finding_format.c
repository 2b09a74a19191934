/* The names of the kinds of finding, and the three formats. docs/formats.md describes the JSON and
 * the XML. */
#include "shim/device/check/finding_format.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/json.h"
#include "base/text.h"
#include "base/xml.h"

static const struct {
    const char *name;
    enum check check;
} kinds[FINDING_KINDS] = {
    [FINDING_OUT_OF_BOUNDS] = {"out-of-bounds", CHECK_MEMORY},
    [FINDING_MISALIGNED] = {"misaligned", CHECK_MEMORY},
    [FINDING_USE_AFTER_FREE] = {"use-after-free", CHECK_MEMORY},
    [FINDING_HOST_POINTER] = {"host-pointer", CHECK_MEMORY},
    [FINDING_WILD_POINTER] = {"wild-pointer", CHECK_MEMORY},
    [FINDING_NO_PEER_ACCESS] = {"no-peer-access", CHECK_MEMORY},
    [FINDING_BAD_FREE] = {"bad-free", CHECK_MEMORY},
    [FINDING_BAD_COPY] = {"bad-copy", CHECK_MEMORY},
    [FINDING_HOST_ACCESS] = {"host-access", CHECK_MEMORY},
    [FINDING_SHARED_RACE] = {"shared-race", CHECK_RACE},
    [FINDING_GLOBAL_RACE] = {"global-race", CHECK_RACE},
    [FINDING_NEVER_WRITTEN] = {"uninitialized", CHECK_INIT},
    [FINDING_DIVERGENT_BARRIER] = {"divergent-barrier", CHECK_SYNC},
    [FINDING_WRONG_MASK] = {"wrong-mask", CHECK_SYNC},
    [FINDING_DEADLOCK] = {"deadlock", CHECK_SYNC},
    [FINDING_LEAK] = {"leak", CHECK_LEAK},
    [FINDING_STREAM_RACE] = {"stream-race", CHECK_STREAM},
    [FINDING_HOST_RACE] = {"host-race", CHECK_STREAM},
    [FINDING_INVALID_USE] = {"invalid-use", CHECK_MEMORY},
    [FINDING_TENSOR_RACE] = {"tensor-memory-race", CHECK_RACE},
    [FINDING_MISSING_WAIT] = {"missing-wait", CHECK_RACE},
    [FINDING_MISSING_FENCE] = {"missing-fence", CHECK_RACE},
};

unsigned finding_check(const struct finding *finding)
{
    return kinds[finding->kind].check;
}

const struct backtrace *finding_backtrace(const struct finding *finding)
{
    return finding->kind == FINDING_LEAK ? finding->allocation.made : finding->backtrace;
}

static bool is_library_header(const char *file)
{
    const char *extension = strrchr(file, '.');
    return strstr(file, "/include/") && !(extension && strcmp(extension, ".cu") == 0);
}

/* The innermost source line that is the user's own, and not in a library's header as atomicAdd()'s
 * is. Its file may be NULL. */
static struct line_of_code line_of_party(const struct finding_party *party)
{
    VEC_EACH (line, &party->lines)
        if (!is_library_header(line->file) || line == &VEC_LAST(&party->lines))
            return *line;
    return (struct line_of_code){0};
}

/* The source line to blame: in the kernel if there is one, and otherwise on the host. */
static struct line_of_code line_of_work(const char *symbol, const struct finding_party *party,
                                        const struct backtrace *trace)
{
    for (size_t i = 0; !symbol && trace && i < trace->frames.count; i++) {
        const struct host_frame *frame = &trace->frames.items[i];
        if (frame->file && !is_library_header(frame->file))
            return (struct line_of_code){frame->file, (uint32_t)frame->line};
    }
    return line_of_party(party);
}

static struct line_of_code line_of(const struct finding *finding)
{
    return line_of_work(finding->symbol, &finding->party, finding_backtrace(finding));
}

static bool names_threads(const struct finding *finding)
{
    return finding_check(finding) != CHECK_STREAM;
}

/* Text. */

/* Prints a party's source lines, beginning on the line of text that has introduced the party. */
static void print_lines(FILE *out, const struct finding_party *party)
{
    struct line_of_code own = line_of_party(party);
    if (own.file)
        fprintf(out, " at %s:%u", own.file, own.line);
    fputc('\n', out);
    const char *relation = "inside";
    VEC_EACH (line, &party->lines) {
        if (line->file == own.file)
            relation = "inlined at";
        else
            fprintf(out, "    %s %s:%u\n", relation, line->file, line->line);
    }
}

static void print_party(FILE *out, const char *introduction, const struct finding_party *party)
{
    fprintf(out, "  %s block (%u,%u,%u), thread (%u,%u,%u)", introduction, party->block.x,
            party->block.y, party->block.z, party->thread.x, party->thread.y, party->thread.z);
    print_lines(out, party);
}

static void print_backtrace(FILE *out, const char *heading, const struct backtrace *trace)
{
    for (size_t i = 0; trace && i < trace->frames.count; i++) {
        SCOPED_TEXT text = host_frame_text(&trace->frames.items[i]);
        if (i == 0)
            fprintf(out, "  %s\n", heading);
        fprintf(out, "    #%zu %s\n", i, text);
    }
}

static void print_kernel(FILE *out, const char *introduction, const char *symbol,
                         const struct finding_party *party)
{
    SCOPED_TEXT kernel = demangle_briefly(symbol);
    fprintf(out, "  %s kernel %s", introduction, kernel);
    print_lines(out, party);
}

static void print_both_commands(FILE *out, const struct finding *finding)
{
    if (finding->symbol)
        print_kernel(out, "in", finding->symbol, &finding->party);
    print_backtrace(out, finding->symbol ? "launched from" : "on the host at", finding->backtrace);
    if (finding->other_symbol)
        print_kernel(out, "the other: in", finding->other_symbol, &finding->other);
    print_backtrace(out, finding->other_symbol ? "launched from" : "the other: submitted at",
                    finding->other_backtrace);
}

static void print_threads(FILE *out, const struct finding *finding)
{
    if (finding->symbol) {
        SCOPED_TEXT kernel = demangle_briefly(finding->symbol);
        fprintf(out, "  in kernel %s\n", kernel);
        print_party(out, "by", &finding->party);
    }
    if (finding->other.action) {
        SCOPED_TEXT introduction = text_format("the other: %s by", finding->other.action);
        print_party(out, introduction, &finding->other);
    }
    print_backtrace(out, finding->symbol ? "launched from" : "on the host at", finding->backtrace);
}

char *finding_text(const struct finding *finding)
{
    char *text;
    FILE *out = text_open(&text);
    fprintf(out, "%s: %s\n", kinds[finding->kind].name, finding->message);
    (names_threads(finding) ? print_threads : print_both_commands)(out, finding);
    print_backtrace(out, "freed at", finding->allocation.freed);
    print_backtrace(out, "allocated at", finding->allocation.made);
    fclose(out);
    return text;
}

char *finding_title(const struct finding *finding)
{
    char *text;
    FILE *out = text_open(&text);
    struct line_of_code line = line_of(finding);
    SCOPED_TEXT kernel = finding->symbol ? demangle_briefly(finding->symbol) : NULL;
    fputs(kinds[finding->kind].name, out);
    if (kernel)
        fprintf(out, " in %s", kernel);
    if (line.file)
        fprintf(out, " at %s:%u", line.file, line.line);
    fclose(out);
    return text;
}

/* JSON. */

static void write_text(FILE *out, const char *before, const char *key, const char *text)
{
    fprintf(out, "%s\"%s\": ", before, key);
    json_write_string(out, text);
}

static void write_line(FILE *out, const char *before, struct line_of_code line)
{
    write_text(out, before, "file", line.file);
    fprintf(out, line.file ? ", \"line\": %u" : ", \"line\": null", line.line);
}

static void write_kernel(FILE *out, const char *symbol)
{
    SCOPED_TEXT kernel = demangle(symbol);
    write_text(out, ", ", "kernel", kernel);
    write_text(out, ", ", "symbol", symbol);
}

static void write_party(FILE *out, const struct finding_party *party, bool with_thread)
{
    if (with_thread)
        fprintf(out, ", \"block\": [%u, %u, %u], \"thread\": [%u, %u, %u]", party->block.x,
                party->block.y, party->block.z, party->thread.x, party->thread.y, party->thread.z);
    fputs(", \"inlining\": [", out);
    VEC_EACH (line, &party->lines) {
        write_line(out, line == party->lines.items ? "{" : ", {", *line);
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_backtrace(FILE *out, const char *key, const struct backtrace *trace)
{
    fprintf(out, ", \"%s\": [", key);
    for (size_t i = 0; trace && i < trace->frames.count; i++) {
        const struct host_frame *frame = &trace->frames.items[i];
        write_text(out, i ? ", {" : "{", "function", frame->function);
        write_line(out, ", ", (struct line_of_code){frame->file, (uint32_t)frame->line});
        write_text(out, ", ", "object", frame->object);
        fprintf(out, ", \"offset\": %zu}", frame->offset);
    }
    fputc(']', out);
}

static void write_allocation(FILE *out, const struct allocation_info *allocation)
{
    if (!allocation->size)
        return;
    fprintf(out, ", \"allocation\": {\"address\": \"0x%" PRIxPTR "\", \"bytes\": %zu",
            allocation->start, allocation->size);
    write_text(out, ", ", "kind",
               allocation->on_heap ? "heap" : memory_kind_name(allocation->kind));
    write_backtrace(out, "allocated_at", allocation->made);
    write_backtrace(out, "freed_at", allocation->freed);
    fputc('}', out);
}

void finding_write_json(FILE *out, const struct finding *finding)
{
    write_text(out, "\n        {", "check", check_name(finding_check(finding)));
    write_text(out, ", ", "kind", kinds[finding->kind].name);
    write_text(out, ", ", "message", finding->message);
    fprintf(out, ", \"count\": %" PRIu64, (uint64_t)finding->count);
    write_line(out, ", ", line_of(finding));
    if (finding->symbol) {
        write_kernel(out, finding->symbol);
        write_party(out, &finding->party, names_threads(finding));
    }
    if (finding->other.action) {
        write_text(out, ", \"other\": {", "action", finding->other.action);
        write_line(out, ", ",
                   line_of_work(finding->other_symbol, &finding->other, finding->other_backtrace));
        if (finding->other_symbol)
            write_kernel(out, finding->other_symbol);
        write_party(out, &finding->other, names_threads(finding));
        if (finding->other_backtrace)
            write_backtrace(out, "backtrace", finding->other_backtrace);
        fputc('}', out);
    }
    if (finding->leaked_bytes)
        fprintf(out, ", \"leaked_bytes\": %" PRIu64, finding->leaked_bytes);
    write_allocation(out, &finding->allocation);
    write_backtrace(out, "backtrace", finding->backtrace);
    fputc('}', out);
}

/* JUnit. */

static void write_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    xml_write_text(out, value);
    fputc('"', out);
}

static void begin_case(FILE *out, const char *suite, const char *name)
{
    fputs("    <testcase", out);
    write_attribute(out, "classname", suite);
    write_attribute(out, "name", name);
}

void finding_write_junit(FILE *out, const char *suite, const struct finding *finding)
{
    SCOPED_TEXT title = finding_title(finding);
    SCOPED_TEXT text = finding_text(finding);
    struct line_of_code line = line_of(finding);
    begin_case(out, suite, title);
    if (line.file) {
        write_attribute(out, "file", line.file);
        fprintf(out, " line=\"%u\"", line.line);
    }
    fputs(">\n      <failure", out);
    write_attribute(out, "type", kinds[finding->kind].name);
    write_attribute(out, "message", finding->message);
    fputc('>', out);
    xml_write_text(out, text);
    fputs("</failure>\n    </testcase>\n", out);
}

void check_write_passed_junit(FILE *out, const char *suite, unsigned check)
{
    begin_case(out, suite, check_name(check));
    fputs("/>\n", out);
}
