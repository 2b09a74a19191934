/* A fuzz target for the parsers of options and suppressions. The input is read as lines of
 * ACCEL_NAME=VALUE, and then as a file of suppressions. */
#include "base/run/options.h"

#include <unistd.h>

#include "base/run/suppressions.h"
#include "tests/fuzz/fuzz.h"

static void read_suppressions(char *text, size_t size)
{
    FILE *file = fmemopen(text, size + 1, "r");
    suppression_list list = {0};
    suppressions_read(&list, file, &(struct diag){0});
    suppressions_match(&list, CHECK_RACE, text);
    suppressions_free(&list);
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of_input(data, size), *variables[32] = {0}, **outer = environ;
    read_suppressions(text, size);

    /* No entry may be empty, since getenv reads two bytes of each. */
    char *rest = text;
    for (size_t i = 0; i + 1 < COUNT_OF(variables); i++)
        variables[i] = strtok_r(NULL, "\n", &rest);
    struct options options = {0};
    environ = variables;
    options_parse(&options, &(struct diag){0});
    environ = outer;
    const char *kept[] = {options.report, options.junit, options.suppressions, options.compiler,
                          options.nccl_interface};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        free((void *)kept[i]);
    for (size_t i = 0; i < COUNT_OF(options.runs); i++) {
        free((void *)options.runs[i].record);
        free((void *)options.runs[i].spare_record);
    }
    free(text);
    return 0;
}
