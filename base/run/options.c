#include "base/run/options.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum { MAX_THREADS = 1024 };
static const uint64_t MIN_MEMORY = 1ull << 20, MAX_MEMORY = 1ull << 40;

/* Takes the digits at the front of the text. False if there are none, or absurdly many. */
static bool take_number(const char **text, uint64_t *number)
{
    size_t digits = strspn(*text, "0123456789");
    *number = strtoull(*text, NULL, 10);
    *text += digits;
    return digits > 0 && digits < 19;
}

/* The position of the text among `words`, which end with NULL, or -1. */
static int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i;
    return -1;
}

#define FIND_WORD(text, ...) find_word(text, (const char *const[]){__VA_ARGS__, NULL})

/* Each parser gives NULL, or what is wrong with the text. */

static const char *parse_threads(struct options *options, const char *text)
{
    uint64_t count;
    if (!take_number(&text, &count) || *text || count < 1 || count > MAX_THREADS)
        return "expected a whole number from 1 to 1024";
    options->threads = (unsigned)count;
    return NULL;
}

static const char *parse_devices(struct options *options, const char *text)
{
    uint64_t count;
    if (!take_number(&text, &count) || *text || count < 1 || count > MAX_DEVICES)
        return "expected a whole number from 1 to 16";
    options->devices = (unsigned)count;
    return NULL;
}

static const char *parse_engine(struct options *options, const char *text)
{
    int choice = FIND_WORD(text, "auto", "interp", "jit");
    if (choice < 0)
        return "expected auto, interp or jit";
    options->engine = (enum engine_choice)choice;
    return NULL;
}

struct decimal {
    uint64_t whole, fraction, denominator;
};

/* decimal := digits ('.' digits)?
 * Not strtod(), which would follow the host's locale. */
static bool take_decimal(const char **text, struct decimal *number)
{
    *number = (struct decimal){.denominator = 1};
    if (!take_number(text, &number->whole))
        return false;
    if (**text != '.')
        return true;
    const char *first = ++*text;
    if (!take_number(text, &number->fraction))
        return false;
    for (; first < *text; first++)
        number->denominator *= 10;
    return true;
}

static unsigned __int128 scale_decimal(struct decimal number, unsigned __int128 scale)
{
    return number.whole * scale + number.fraction * scale / number.denominator;
}

/* size := decimal ' '* ([KMGT] ('B' | 'iB')? | 'B')? */
static const char *parse_memory(struct options *options, const char *text)
{
    const char *start = text;
    struct decimal size;
    if (!take_decimal(&text, &size))
        return text > start && text[-1] == '.' ? "expected digits after the point"
                                               : "expected a size such as 8G, 1.5GiB or 512M";
    text += strspn(text, " ");

    static const char units[] = "KMGT";
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit ? FIND_WORD(text + 1, "", "B", "iB") < 0 : FIND_WORD(text, "", "B") < 0)
        return "the unit must be K, M, G or T, with or without B or iB";
    unsigned __int128 bytes = scale_decimal(size, 1ull << (unit ? 10 * (unit - units + 1) : 0));
    if (bytes < MIN_MEMORY)
        return unit ? "the least is 1M" : "the least is 1M, and a number with no unit is in bytes";
    if (bytes > MAX_MEMORY)
        return "the most is 1T";
    options->memory = (uint64_t)bytes;
    return NULL;
}

/* arch := ('sm' | 'compute')? '_'? digits ('.' digit)? [af]? */
static const char *parse_arch(struct options *options, const char *text)
{
    static const unsigned known[] = {50, 52, 53, 60, 61,  62,  70,  72,  75,  80, 86,
                                     87, 88, 89, 90, 100, 101, 103, 110, 120, 121};
    if (strncasecmp(text, "sm", 2) == 0)
        text += 2;
    else if (strncasecmp(text, "compute", 7) == 0)
        text += 7;
    text += *text == '_';

    uint64_t arch;
    bool numeric = take_number(&text, &arch);
    if (text[0] == '.' && isdigit((unsigned char)text[1])) {
        arch = 10 * arch + (uint64_t)(text[1] - '0');
        text += 2;
    }
    if (!numeric || FIND_WORD(text, "", "a", "f") < 0)
        return "expected an architecture such as sm_80, 80 or 8.0";
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i] == arch) {
            options->arch = known[i];
            return NULL;
        }
    }
    return "no GPU has that compute capability; common ones are 75, 80, 86, 89, 90, 100 and 120";
}

static const char *parse_gpu(struct options *options, const char *text)
{
    int choice = FIND_WORD(text, "never", "auto");
    if (choice < 0)
        return "expected never or auto";
    options->gpu = (enum gpu_choice)choice;
    return NULL;
}

static const char *parse_streams(struct options *options, const char *text)
{
    int choice = FIND_WORD(text, "sync", "async", "late");
    if (choice < 0)
        return "expected sync, async or late";
    options->streams = (enum streams)choice;
    return NULL;
}

/* failures := name ':' digits (',' failures)? */
static const char *parse_fail(struct options *options, const char *text)
{
    struct failure failures[MAX_FAILURES] = {0};
    unsigned count = 0;
    do {
        if (count == MAX_FAILURES)
            return "at most 16 calls can be made to fail";
        struct failure *failure = &failures[count++];
        size_t length = 0;
        while ((isalnum((unsigned char)*text) || *text == '_') && length < sizeof failure->call - 1)
            failure->call[length++] = *text++;
        bool has_name = length && *text == ':';
        text += has_name;
        if (!has_name || !take_number(&text, &failure->number) || !failure->number ||
            (*text && *text != ','))
            return "expected a function and which call of it, from 1, such as cudaMalloc:3";
    } while (*text++);
    memcpy(options->failures, failures, sizeof failures);
    options->failure_count = count;
    return NULL;
}

static const char *parse_seconds(uint64_t *nanoseconds, const char *text)
{
    struct decimal seconds;
    if (!take_decimal(&text, &seconds) || FIND_WORD(text, "", "s") < 0 ||
        seconds.whole >= 1000000000 || !scale_decimal(seconds, SECOND))
        return "expected a number of seconds above 0, such as 30 or 0.5";
    *nanoseconds = (uint64_t)scale_decimal(seconds, SECOND);
    return NULL;
}

static const char *parse_kernel_timeout(struct options *options, const char *text)
{
    return parse_seconds(&options->kernel_timeout, text);
}

static const char *parse_nccl_timeout(struct options *options, const char *text)
{
    return parse_seconds(&options->nccl_timeout, text);
}

static const char *parse_switch(bool *value, const char *text)
{
    int choice = FIND_WORD(text, "0", "1", "no", "yes", "off", "on", "false", "true");
    if (choice < 0)
        return "expected 1 or 0";
    *value = choice % 2;
    return NULL;
}

bool options_switch_is_on(const char *text)
{
    bool is_on = false;
    parse_switch(&is_on, text);
    return is_on;
}

static const char *parse_unpatched(struct options *options, const char *text)
{
    return parse_switch(&options->unpatched, text);
}

static const char *parse_pageable_access(struct options *options, const char *text)
{
    return parse_switch(&options->pageable_access, text);
}

static const char *parse_trace(struct options *options, const char *text)
{
    return parse_switch(&options->trace, text);
}

static const char *parse_stats(struct options *options, const char *text)
{
    return parse_switch(&options->stats, text);
}

static const char *parse_expect_kernels(struct options *options, const char *text)
{
    return parse_switch(&options->expect_kernels, text);
}

static const char *const check_names[] = {"memory", "race", "init", "sync", "leak", "stream"};

const char *check_name(enum check check)
{
    return check_names[__builtin_ctz(check)];
}

enum check check_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(check_names); i++)
        if (strlen(check_names[i]) == length && strncasecmp(name, check_names[i], length) == 0)
            return 1 << i;
    return 0;
}

/* checks := switch | 'all' | name (',' name)* */
static const char *parse_check(struct options *options, const char *text)
{
    bool all = true;
    if (!parse_switch(&all, text) || strcasecmp(text, "all") == 0) {
        options->checks = all ? ALL_CHECKS : 0;
        return NULL;
    }
    unsigned checks = 0;
    do {
        size_t length = strcspn(text, ",");
        if (!check_named(text, length))
            return "expected all, or some of " CHECK_NAMES;
        checks |= check_named(text, length);
        text += length;
    } while (*text++);
    options->checks = checks;
    return NULL;
}

static const char *parse_simd(struct options *options, const char *text)
{
    int choice = FIND_WORD(text, "portable", "avx2", "avx512");
    if (choice < 0)
        return "expected portable, avx2 or avx512";
    options->limits_simd = true;
    options->simd = (enum simd)choice;
    return NULL;
}

static const char *parse_dump_ir(struct options *options, const char *text)
{
    return parse_switch(&options->dump_ir, text);
}

static const char *parse_perf_map(struct options *options, const char *text)
{
    return parse_switch(&options->perf_map, text);
}

/* The texts that are kept are copied, because some programs write over their environment. */
static const char *parse_report(struct options *options, const char *text)
{
    options->report = xstrdup(text);
    return NULL;
}

static const char *parse_junit(struct options *options, const char *text)
{
    options->junit = xstrdup(text);
    return NULL;
}

static const char *parse_suppressions(struct options *options, const char *text)
{
    options->suppressions = xstrdup(text);
    return NULL;
}

static const char *parse_nccl_interface(struct options *options, const char *text)
{
    options->nccl_interface = xstrdup(text);
    return NULL;
}

static const char *parse_compiler(struct options *options, const char *text)
{
    options->compiler = xstrdup(text);
    return NULL;
}

static bool take_character(const char **text, char character)
{
    bool found = **text == character;
    *text += found;
    return found;
}

/* Gives NULL if there is no such path. */
static const char *take_record_path(const char **text)
{
    const char *start = *text;
    size_t length = strcspn(start, ":;");
    if (*start != '/' || length >= MAX_RECORD_PATH)
        return NULL;
    *text += length;
    return text_format("%.*s", (int)length, start);
}

/* runs := pid ':' namespace ':' path? ':' path (';' runs)? */
static const char *parse_run(struct options *options, const char *text)
{
    static const char *const problem = "expected what accel-run sets it to";
    do {
        struct run_identity *run = &options->runs[options->run_count];
        uint64_t pid;
        if (!take_number(&text, &pid) || !pid || pid > INT_MAX || !take_character(&text, ':') ||
            !take_number(&text, &run->pid_namespace) || !take_character(&text, ':'))
            return problem;
        run->first_process = (pid_t)pid;
        run->record = take_record_path(&text);
        if (!take_character(&text, ':') || !(run->spare_record = take_record_path(&text)))
            return problem;
    } while (++options->run_count < MAX_NESTED_RUNS && take_character(&text, ';'));
    return NULL;
}

static const struct option {
    const char *name; /* NULL if there is only the variable */
    const char *variable;
    const char *(*parse)(struct options *options, const char *text);
} table[] = {
    {"threads", "ACCEL_THREADS", parse_threads},
    {"engine", "ACCEL_ENGINE", parse_engine},
    {"devices", "ACCEL_DEVICES", parse_devices},
    {"memory", "ACCEL_MEMORY", parse_memory},
    {"arch", "ACCEL_ARCH", parse_arch},
    {"pageable-access", "ACCEL_PAGEABLE_ACCESS", parse_pageable_access},
    {"gpu", "ACCEL_GPU", parse_gpu},
    {"streams", "ACCEL_STREAMS", parse_streams},
    {"fail", "ACCEL_FAIL", parse_fail},
    {"kernel-timeout", "ACCEL_KERNEL_TIMEOUT", parse_kernel_timeout},
    {"nccl-timeout", "ACCEL_NCCL_TIMEOUT", parse_nccl_timeout},
    {"nccl-interface", "ACCEL_NCCL_INTERFACE", parse_nccl_interface},
    {"unpatched", "ACCEL_UNPATCHED", parse_unpatched},
    {"trace", "ACCEL_TRACE", parse_trace},
    {"stats", "ACCEL_STATS", parse_stats},
    {"expect-kernels", "ACCEL_EXPECT_KERNELS", parse_expect_kernels},
    {"report", "ACCEL_REPORT", parse_report},
    {"junit", "ACCEL_JUNIT", parse_junit},
    {"check", "ACCEL_CHECK", parse_check},
    {"suppressions", "ACCEL_SUPPRESSIONS", parse_suppressions},
    {NULL, "ACCEL_SIMD", parse_simd},
    {NULL, "ACCEL_DUMP_IR", parse_dump_ir},
    {NULL, "ACCEL_PERF_MAP", parse_perf_map},
    {NULL, "ACCEL_COMPILER", parse_compiler},
    {NULL, "ACCEL_RUN", parse_run},
};

/* Each of our libraries reads the options as it is loaded, and by then the program may have emptied
 * its environment. libaccel has kept them, if it is there. */
EXPORT __attribute__((weak)) const char *accel_private_initial_value(const char *variable);

static bool read_variable(struct options *options, const struct option *option, struct diag *diag)
{
    const char *text = getenv(option->variable);
    if (!text && accel_private_initial_value)
        text = accel_private_initial_value(option->variable);
    const char *problem = text && *text ? option->parse(options, text) : NULL;
    if (problem && !option->name)
        return diag_fail(diag, "%s '%s': %s", option->variable, text, problem);
    return !problem ||
           diag_fail(diag, "--%s '%s' (%s): %s", option->name, text, option->variable, problem);
}

bool options_parse(struct options *options, struct diag *diag)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (!read_variable(options, &table[i], diag))
            return false;
    return true;
}

static struct options values;

static void read_environment(void)
{
    KEEP_ERRNO;
    struct diag diag;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (!read_variable(&values, &table[i], &diag))
            log_message("ignoring %s", diag.text);
}

const struct options *options(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &values;
}
