/* The driver of the instruction tests: plans trials for each spelling, runs many in one kernel, and
 * compares every result with its oracle. */
#include "tests/unit/engine/instructions/property.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/run/options.h"
#include "tests/unit/engine/instructions/spelling.h"
#include "tests/unit/engine/instructions/trial.h"

enum {
    TRIALS_PER_KERNEL = 24,
    MAX_ROWS = COMMON_ROWS + TRIALS_PER_KERNEL * 2 * MAX_OPERANDS,
};

struct run {
    uint64_t seed;
    struct random random;
    char *rows;
    enum style style;
    unsigned failures;
};

static unsigned thread_count(enum style style)
{
    return style == STYLE_VARYING || style == STYLE_UNIFORM ? MAX_THREADS : MAX_THREADS / 8;
}

static uint64_t get(const struct run *run, size_t offset, const struct type *type, unsigned index)
{
    uint64_t value = 0;
    unsigned size = type->register_bits / 8;
    memcpy(&value, run->rows + offset + index * size, size);
    return value;
}

static void put(struct run *run, size_t offset, const struct type *type, unsigned index,
                uint64_t value)
{
    unsigned size = type->register_bits / 8;
    memcpy(run->rows + offset + index * size, &value, size);
}

static bool is_active(unsigned thread)
{
    static const uint32_t masks[] = {0xffffffff, 0,          0x00000001, 0x80000000,
                                     0x0000ffff, 0xfffffeff, 0x55555555, 0x9c3a06e5};
    return bit_at(masks[thread / WARP_SIZE % COUNT_OF(masks)], thread % WARP_SIZE);
}

/* What a result's row holds before the launch, and its register before a masked instruction. */
static uint64_t stale_value(const struct type *type, unsigned thread)
{
    struct random random = {thread};
    return random_bits(&random) & low_bits(type->kind == KIND_PREDICATE ? 1 : type->register_bits);
}

/* Planning. */

static bool can_be_immediate(const struct spelling *spelling, unsigned input)
{
    const struct type *type = spelling->inputs[input];
    if (spelling->form->registers_only || type->kind == KIND_PREDICATE || type->elements > 1)
        return false;
    return type->kind != KIND_FLOAT || type->bits >= 32;
}

static int input_to_overwrite(struct run *run, const struct trial *trial)
{
    const struct spelling *spelling = trial->spelling;
    unsigned input = random_below(&run->random, spelling->input_count);
    const struct type *from = spelling->inputs[input], *to = spelling->results[0];
    bool fits = from->register_bits == to->register_bits &&
                (from->kind == KIND_PREDICATE) == (to->kind == KIND_PREDICATE);
    bool safe = spelling->result_count == 1 && trial->sources[input] != SOURCE_IMMEDIATE;
    return fits && safe && random_one_in(&run->random, 2) ? (int)input : -1;
}

static struct trial plan(struct run *run, struct spelling *spelling, unsigned first_row)
{
    struct random *random = &run->random;
    struct trial trial = {.spelling = spelling, .first_row = first_row};
    bool mixed = run->style == STYLE_GUARDED || run->style == STYLE_IMMEDIATE;
    unsigned constant = random_below(random, spelling->input_count);

    operands_at_random(spelling, random, trial.immediates);
    for (unsigned i = 0; i < spelling->input_count; i++) {
        if (run->style == STYLE_UNIFORM || (mixed && random_one_in(random, 4)))
            trial.sources[i] = SOURCE_UNIFORM;
        if (run->style == STYLE_IMMEDIATE && can_be_immediate(spelling, i) &&
            (i == constant || random_one_in(random, 3)))
            trial.sources[i] = SOURCE_IMMEDIATE;
    }
    if (run->style == STYLE_GUARDED)
        trial.masking = MASK_GUARD;
    else if (run->style == STYLE_IMMEDIATE && random_one_in(random, 3))
        trial.masking = MASK_BRANCH;
    trial.overwritten = input_to_overwrite(run, &trial);
    return trial;
}

static void fill_rows(struct run *run, const struct trial *trial)
{
    const struct spelling *spelling = trial->spelling;
    unsigned threads = thread_count(run->style);
    unsigned operand_sets = run->style == STYLE_UNIFORM ? threads / WARP_SIZE : threads;

    for (unsigned set = 0; set < operand_sets; set++) {
        uint64_t values[MAX_OPERANDS];
        if (run->style == STYLE_VARYING && set < EDGE_COUNT * EDGE_COUNT)
            operands_at_edges(spelling, set, &run->random, values);
        else
            operands_at_random(spelling, &run->random, values);
        for (unsigned i = 0; i < spelling->input_count; i++)
            put(run, input_offset(trial, i), spelling->inputs[i], set, values[i]);
    }
    for (unsigned i = 0; i < spelling->result_count; i++)
        for (unsigned thread = 0; thread < threads; thread++)
            put(run, result_offset(trial, i), spelling->results[i], thread,
                stale_value(spelling->results[i], thread));
}

/* Checking. */

struct outcome {
    uint64_t inputs[MAX_OPERANDS], results[MAX_OPERANDS];
};

static void read_outcome(const struct run *run, const struct trial *trial, unsigned thread,
                         struct outcome *outcome)
{
    const struct spelling *spelling = trial->spelling;
    for (unsigned i = 0; i < spelling->input_count; i++) {
        unsigned index = trial->sources[i] == SOURCE_UNIFORM ? thread / WARP_SIZE : thread;
        outcome->inputs[i] = trial->sources[i] == SOURCE_IMMEDIATE
                                 ? trial->immediates[i]
                                 : get(run, input_offset(trial, i), spelling->inputs[i], index);
    }
    for (unsigned i = 0; i < spelling->result_count; i++)
        outcome->results[i] = get(run, result_offset(trial, i), spelling->results[i], thread);
}

static uint64_t ask_oracle(const struct trial *trial, const struct outcome *outcome,
                           unsigned result)
{
    const struct spelling *spelling = trial->spelling;
    const struct type *type = spelling->results[result];
    struct sample sample = {
        .spelling = spelling, .result = result, .is_guarded = trial->masking == MASK_GUARD};
    uint64_t expected = 0;
    for (unsigned element = 0; element < type->elements; element++) {
        sample.part = result * type->elements + element;
        sample.actual = element_of(type, outcome->results[result], element);
        for (unsigned i = 0; i < spelling->input_count; i++)
            sample.in[i] = element_of(spelling->inputs[i], outcome->inputs[i], sample.part);
        uint64_t value = spelling->form->oracle(&sample) & low_bits(type->bits);
        expected |= value << element * type->bits;
    }
    return expected;
}

/* A spelling that has failed loses its form, and takes no further part. */
static void PRINTF_LIKE(3) fail(struct run *run, const struct trial *trial, const char *format, ...)
{
    struct text message = {0};
    trial_write_instructions(&message, trial);
    text_add(&message, "\n    ");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s (TEST_SEED=%" PRIu64 ")\n", message.chars, run->seed);
    text_free(&message);
    trial->spelling->form = NULL;
    run->failures++;
}

static bool check_thread(struct run *run, const struct trial *trial, unsigned thread,
                         const struct outcome *outcome)
{
    const struct spelling *spelling = trial->spelling;
    bool active = trial->masking == MASK_NONE || is_active(thread);
    for (unsigned result = 0; result < spelling->result_count; result++) {
        uint64_t expected = active ? ask_oracle(trial, outcome, result)
                            : trial->overwritten >= 0
                                ? outcome->inputs[trial->overwritten]
                                : stale_value(spelling->results[result], thread);
        if (outcome->results[result] == expected)
            continue;

        struct text inputs = {0};
        for (unsigned i = 0; i < spelling->input_count; i++)
            text_add(&inputs, " %#" PRIx64 "%s", outcome->inputs[i],
                     trial->sources[i] == SOURCE_UNIFORM ? " (uniform)" : "");
        fail(run, trial, "%s thread %u, inputs%s: result %u is %#" PRIx64 ", expected %#" PRIx64,
             active ? "active" : "inactive", thread, inputs.chars, result, outcome->results[result],
             expected);
        text_free(&inputs);
        return false;
    }
    return true;
}

static void check_trial(struct run *run, const struct trial *trial)
{
    struct outcome outcome = {0}, previous;
    for (unsigned thread = 0; thread < thread_count(run->style); thread++) {
        previous = outcome;
        read_outcome(run, trial, thread, &outcome);
        bool repeats = run->style == STYLE_UNIFORM && thread > 0 &&
                       memcmp(&outcome, &previous, sizeof outcome) == 0;
        if (!repeats && !check_thread(run, trial, thread, &outcome))
            return;
    }
}

/* Under ACCEL_ENGINE=jit, a block that the interpreter finished proves nothing about the JIT. */
static bool used_the_chosen_engine(struct harness *harness)
{
    struct kernel_usage usage = kernel_usage(harness->kernel);
    return options()->engine != ENGINE_JIT || !usage.interpreted_blocks ||
           diag_fail(&harness->diag, "it was not compiled: %s",
                     usage.declined ?: "a block was handed over");
}

/* A kernel that will not run is taken apart, to find the spellings at fault. */
static void run_trials(struct run *run, const struct trial *trials, size_t count)
{
    struct text ptx = {0};
    struct harness harness = {0};
    trials_write_kernel(&ptx, trials, count);
    for (size_t i = 0; i < count; i++)
        fill_rows(run, &trials[i]);

    struct extent grid = EXTENT(thread_count(run->style) / WARP_SIZE);
    bool ran = harness_load(&harness, ptx.chars) &&
               harness_run(&harness, "trials", grid, EXTENT(WARP_SIZE), run->rows) &&
               used_the_chosen_engine(&harness);
    for (size_t i = 0; i < count; i++) {
        if (ran)
            check_trial(run, &trials[i]);
        else if (count > 1)
            run_trials(run, &trials[i], 1);
        else
            fail(run, &trials[i], "%s", harness_error(&harness));
    }
    harness_free(&harness);
    text_free(&ptx);
}

static void run_style(struct run *run, spelling_list *spellings)
{
    struct trial trials[TRIALS_PER_KERNEL];
    unsigned count = 0, row = COMMON_ROWS;
    VEC_EACH (spelling, spellings) {
        if (!spelling->form)
            continue;
        trials[count++] = plan(run, spelling, row);
        row += spelling->input_count + spelling->result_count;
        if (count == TRIALS_PER_KERNEL) {
            run_trials(run, trials, count);
            count = 0;
            row = COMMON_ROWS;
        }
    }
    if (count)
        run_trials(run, trials, count);
}

/* Compiling every spelling takes minutes. The seed says which are kept. */
static void keep_one_in(size_t step, spelling_list *spellings, uint64_t seed)
{
    size_t kept = 0;
    for (size_t i = seed % step; i < spellings->count; i += step)
        spellings->items[kept++] = spellings->items[i];
    spellings->count = kept;
}

struct form_results check_forms(const struct form *forms, uint64_t seed)
{
    struct run run = {.seed = seed, .random = {seed}, .rows = xalloc_aligned(MAX_ROWS * ROW_BYTES)};
    const struct type *flag = type_named("b32");
    for (unsigned thread = 0; thread < MAX_THREADS; thread++)
        put(&run, ROW_ACTIVE * ROW_BYTES, flag, thread, is_active(thread));

    spelling_list spellings = {0};
    for (const struct form *form = forms; form->pattern; form++)
        spellings_add(&spellings, form, &run.random);
    const char *step = getenv("TEST_ONE_IN");
    if (step)
        keep_one_in(MAX(strtoul(step, NULL, 10), 1), &spellings, seed);
    for (run.style = 0; run.style < STYLE_COUNT; run.style++)
        run_style(&run, &spellings);

    struct form_results results = {spellings.count, run.failures};
    VEC_FREE(&spellings);
    free(run.rows);
    return results;
}
