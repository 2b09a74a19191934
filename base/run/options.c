/* Parses the ACCEL_* variables. The generated option_table.def names each variable and the kind of
 * its value; this file has a parser for each kind, and for the values with a syntax of their
 * own. */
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

static const uint64_t MIN_MEMORY = 1ull << 20, MAX_MEMORY = 1ull << 40;

/* A row of option_table.def. */
struct option_spec {
    const char *variable;
    const char *name; /* without "--"; NULL if there is only the variable */
    /* Stores the value in `options` and returns NULL, or returns what is wrong with the text. */
    const char *(*parse)(const struct option_spec *spec, struct options *options, const char *text);
    size_t offset;              /* of the member of `struct options` that holds the value */
    const char *const *choices; /* ends with NULL */
    unsigned maximum;
    const char *expected; /* the message for a value outside `choices` or `maximum` */
};

static void *member_of(struct options *options, const struct option_spec *spec)
{
    return (char *)options + spec->offset;
}

/* Consumes the digits at the front of the text. False if there are none, or too many. */
static bool take_number(const char **text, uint64_t *number)
{
    enum { MAX_DIGITS = 18 }; /* so that the number fits in 63 bits */
    size_t digits = strspn(*text, "0123456789");
    *number = strtoull(*text, NULL, 10);
    *text += digits;
    return digits > 0 && digits <= MAX_DIGITS;
}

/* The index of the text among `words`, which end with NULL, or -1. Case is ignored. */
static int find_word(const char *text, size_t length, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0)
            return i;
    return -1;
}

#define FIND_WORD(text, ...) find_word(text, strlen(text), (const char *const[]){__VA_ARGS__, NULL})

/* Returns 1 for on, 0 for off, and -1 for any other text. */
static int switch_value(const char *text)
{
    int choice = FIND_WORD(text, "0", "1", "no", "yes", "off", "on", "false", "true");
    return choice < 0 ? choice : choice % 2;
}

bool options_switch_is_on(const char *text)
{
    return switch_value(text) == 1;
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

/* The parsers of the common kinds of value. */

static const char *parse_switch(const struct option_spec *spec, struct options *options,
                                const char *text)
{
    int value = switch_value(text);
    if (value < 0)
        return "expected 1 or 0";
    *(bool *)member_of(options, spec) = value;
    return NULL;
}

static const char *parse_choice(const struct option_spec *spec, struct options *options,
                                const char *text)
{
    int choice = find_word(text, strlen(text), spec->choices);
    if (choice < 0)
        return spec->expected;
    *(unsigned *)member_of(options, spec) = (unsigned)choice;
    return NULL;
}

/* set := switch | 'all' | choice (',' choice)* */
static const char *parse_set(const struct option_spec *spec, struct options *options,
                             const char *text)
{
    unsigned set = 0;
    if (switch_value(text) == 1 || strcasecmp(text, "all") == 0) {
        for (unsigned i = 0; spec->choices[i]; i++)
            set |= 1u << i;
    } else if (switch_value(text) < 0) {
        do {
            size_t length = strcspn(text, ",");
            int choice = find_word(text, length, spec->choices);
            if (choice < 0)
                return spec->expected;
            set |= 1u << choice;
            text += length;
        } while (*text++);
    }
    *(unsigned *)member_of(options, spec) = set;
    return NULL;
}

static const char *parse_count(const struct option_spec *spec, struct options *options,
                               const char *text)
{
    uint64_t count;
    if (!take_number(&text, &count) || *text || count < 1 || count > spec->maximum)
        return spec->expected;
    *(unsigned *)member_of(options, spec) = (unsigned)count;
    return NULL;
}

static const char *parse_seconds(const struct option_spec *spec, struct options *options,
                                 const char *text)
{
    enum { TOO_MANY_SECONDS = 1000000000 };
    struct decimal seconds;
    if (!take_decimal(&text, &seconds) || FIND_WORD(text, "", "s") < 0 ||
        seconds.whole >= TOO_MANY_SECONDS || !scale_decimal(seconds, SECOND))
        return "expected a number of seconds above 0, such as 30 or 0.5";
    *(uint64_t *)member_of(options, spec) = (uint64_t)scale_decimal(seconds, SECOND);
    return NULL;
}

/* The text is copied, because some programs write over their environment. */
static const char *parse_text(const struct option_spec *spec, struct options *options,
                              const char *text)
{
    *(const char **)member_of(options, spec) = xstrdup(text);
    return NULL;
}

/* The parsers of the options whose kind is CUSTOM. */

static const char *parse_simd(UNUSED const struct option_spec *spec, struct options *options,
                              const char *text)
{
#define NAME_OF(enumerator, name) #name,
    static const char *const names[] = {EACH_SIMD_SET(NAME_OF) NULL};
#undef NAME_OF
    int set = find_word(text, strlen(text), names);
    options->limits_simd = set >= 0;
    if (set < 0)
        return "expected " SIMD_SET_NAMES;
    options->simd = (enum simd)set;
    return NULL;
}

/* size := decimal ' '* ([KMGT] ('B' | 'iB')? | 'B')? */
static const char *parse_memory(UNUSED const struct option_spec *spec, struct options *options,
                                const char *text)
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
static const char *parse_arch(UNUSED const struct option_spec *spec, struct options *options,
                              const char *text)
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

/* failures := name ':' digits (',' failures)? */
static const char *parse_failures(UNUSED const struct option_spec *spec, struct options *options,
                                  const char *text)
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

static bool take_character(const char **text, char character)
{
    bool found = **text == character;
    *text += found;
    return found;
}

/* Consumes an absolute path and returns a copy, or returns NULL if the text starts with none. */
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
static const char *parse_runs(UNUSED const struct option_spec *spec, struct options *options,
                              const char *text)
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

/* The kinds of value in option_table.def. A member of the wrong type does not compile. */
#define TYPED_OPTION(parser, type, member)                               \
    .parse = parser, .offset = _Generic((struct options){0}.member, type \
                                        : offsetof(struct options, member))
#define SWITCH_OPTION(member) TYPED_OPTION(parse_switch, bool, member)
#define CHOICE_OPTION(member) TYPED_OPTION(parse_choice, unsigned, member)
#define SET_OPTION(member) TYPED_OPTION(parse_set, unsigned, member)
#define COUNT_OPTION(member) TYPED_OPTION(parse_count, unsigned, member)
#define SECONDS_OPTION(member) TYPED_OPTION(parse_seconds, uint64_t, member)
#define TEXT_OPTION(member) TYPED_OPTION(parse_text, const char *, member)
#define CUSTOM_OPTION(member) .parse = parse_##member, .offset = offsetof(struct options, member)

#include "base/run/option_table.def"

const char *check_name(enum check check)
{
    return check_choices[__builtin_ctz(check)];
}

enum check check_named(const char *name, size_t length)
{
    int choice = find_word(name, length, check_choices);
    return choice < 0 ? 0 : 1 << choice;
}

/* Each of our libraries reads the options as it is loaded, and by then the program may have emptied
 * its environment. libaccel, if it is in the process, has saved the initial values. */
EXPORT __attribute__((weak)) const char *accel_private_initial_value(const char *variable);

static bool read_variable(struct options *options, const struct option_spec *option,
                          struct diag *diag)
{
    const char *text = getenv(option->variable);
    if (!text && accel_private_initial_value)
        text = accel_private_initial_value(option->variable);
    const char *problem = text && *text ? option->parse(option, options, text) : NULL;
    if (problem && !option->name)
        return diag_fail(diag, "%s '%s': %s", option->variable, text, problem);
    return !problem ||
           diag_fail(diag, "--%s '%s' (%s): %s", option->name, text, option->variable, problem);
}

bool options_parse(struct options *options, struct diag *diag)
{
    for (size_t i = 0; i < COUNT_OF(option_specs); i++)
        if (!read_variable(options, &option_specs[i], diag))
            return false;
    return true;
}

static struct options values;

static void read_environment(void)
{
    KEEP_ERRNO;
    struct diag diag;
    for (size_t i = 0; i < COUNT_OF(option_specs); i++)
        if (!read_variable(&values, &option_specs[i], &diag))
            log_message("ignoring %s", diag.text);
}

const struct options *options(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &values;
}
