/* Generates a whole random kernel around the random statements: its launch shape, declarations,
 * initial values and stored results. */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "tests/unit/engine/differential/writer.h"

#define SIGNATURE "(.param .b32 returned) %s(.param .b32 word, .param .b64 long)"

static const char recursive_body[] =
    "{\n.reg .pred %stop;\n.reg .b32 %word, %next;\n.reg .b64 %long;\n"
    "ld.param.b32 %word, [word];\nld.param.b64 %long, [long];\n"
    "and.b32 %next, %word, 7;\nsetp.eq.u32 %stop, %next, 0;\n@%stop bra done;\n"
    "{\n.param .b32 first;\n.param .b64 second;\n.param .b32 result;\n"
    "sub.u32 %next, %word, 1;\nst.param.b32 [first], %next;\nst.param.b64 [second], %long;\n"
    "call (result), recursive, (first, second);\nld.param.b32 %next, [result];\n}\n"
    "mad.lo.u32 %word, %next, 31, %word;\n"
    "done:\nst.param.b32 [returned], %word;\nret;\n}\n";

static unsigned volume(struct extent extent)
{
    return extent.x * extent.y * extent.z;
}

static struct extent random_block(struct random *random)
{
    static const struct extent usual[] = {
        {32, 1, 1}, {64, 1, 1}, {128, 1, 1}, {256, 1, 1}, {1024, 1, 1}, {16, 16, 1},
        {32, 4, 1}, {8, 8, 2},  {1, 1, 1},   {1, 48, 1},  {4, 4, 4},    {64, 2, 2},
    };
    struct extent block = {1, 1, 1};
    switch (random_below(random, 4)) {
    case 0: block.x = random_between(random, 1, 200); break;
    case 1:
        block.x = random_between(random, 1, 40);
        block.y = random_between(random, 1, 5);
        block.z = random_between(random, 1, 3);
        break;
    default: block = RANDOM_ITEM(random, usual); break;
    }
    return block;
}

static struct extent random_grid(struct random *random, unsigned block_threads)
{
    struct extent grid;
    do {
        grid.x = random_between(random, 1, 8);
        grid.y = random_between(random, 1, 3);
        grid.z = random_between(random, 1, 2);
    } while (volume(grid) * block_threads > MAX_GRID_THREADS);
    return grid;
}

static unsigned random_features(struct random *random)
{
    static const struct {
        enum feature feature;
        unsigned percent;
    } chances[] = {
        {FEATURE_GLOBAL, 100},     {FEATURE_FLOAT, 50},    {FEATURE_DIVERGENCE, 80},
        {FEATURE_IRREDUCIBLE, 25}, {FEATURE_EXITS, 35},    {FEATURE_BARRIERS, 50},
        {FEATURE_WARP, 50},        {FEATURE_SHARED, 40},   {FEATURE_LOCAL, 40},
        {FEATURE_ATOMICS, 30},     {FEATURE_CALLS, 25},    {FEATURE_INDIRECT_CALLS, 40},
        {FEATURE_WAITS, 60},       {FEATURE_CLUSTERS, 50},
    };
    unsigned features = 0;
    for (size_t i = 0; i < COUNT_OF(chances); i++)
        if (random_below(random, 100) < chances[i].percent)
            features |= chances[i].feature;
    return features & FEATURE_EXITS ? features & ~FEATURE_WAITS : features;
}

/* %thread counts within the block, and %index within the grid. Needs %salt and %near_wrap. */
static void write_first_values(struct writer *writer)
{
    emit(writer, "mov.u32 %%x, %%tid.x; mov.u32 %%y, %%tid.y; mov.u32 %%lane, %%laneid; "
                 "mov.u32 %%t0, %%tid.z; mov.u32 %%t1, %%ntid.y; mad.lo.u32 %%t0, %%t0, %%t1, %%y; "
                 "mov.u32 %%t1, %%ntid.x; mad.lo.u32 %%thread, %%t0, %%t1, %%x; "
                 "mov.u32 %%t0, %%ctaid.z; mov.u32 %%t1, %%nctaid.y; mov.u32 %%t2, %%ctaid.y; "
                 "mad.lo.u32 %%t0, %%t0, %%t1, %%t2; "
                 "mov.u32 %%t1, %%nctaid.x; mov.u32 %%t2, %%ctaid.x; "
                 "mad.lo.u32 %%t0, %%t0, %%t1, %%t2;");
    emit(writer,
         "mad.lo.u32 %%index, %%t0, %u, %%thread; shr.u32 %%t0, %%t0, %d; "
         "mad.lo.u32 %%block_salt, %%t0, 0x9e3779b1, %%salt; "
         "mad.lo.u32 %%t0, %%index, 0x85ebca6b, %%entropy; mul.hi.u32 %%hash, %%t0, %%t0;",
         writer->block_threads, uses(writer, FEATURE_CLUSTERS));
    for (unsigned i = 0; i < REGISTERS_PER_KIND; i++) {
        emit(writer, "mad.lo.u32 %%u%u, <%%salt|%%block_salt>, $n, $i;", i);
        emit(writer,
             "mad.lo.u32 %%a%u, <%%x|%%y|%%thread|%%index>, <1|1|4|$n>, <0|$i|%%near_wrap>;", i);
        emit(writer, "shf.l.wrap.b32 %%r%u, $h, $h, $n;", i);
        emit(writer, "<cvt.s64.s32 %%l%1$u, %%a%1$u|mul.wide.u32 %%l%1$u, %%r%1$u, $h>;", i);
        emit(writer, "cvt.rn.f32.s8 %%f%1$u, %%r%1$u; cvt.rn.f64.s32 %%d%1$u, %%a%1$u;", i);
        emit(writer, "setp.lt.s32 %%p%1$u, %%<r|r|u>%1$u, 0;", i);
    }
}

/* The body is generated before the declarations, since only then is it known how many names it
 * took. */
static void write_definition(struct writer *writer, void (*write_body)(struct writer *))
{
    struct text *unit = writer->ptx, body = {0};
    writer->ptx = &body;
    writer->names = 0;
    write_body(writer);
    writer->ptx = unit;
    text_add(unit,
             "{\n.reg .b32 %%r<%1$d>, %%u<%1$d>, %%a<%1$d>, %%t<4>, %%k<%2$u>;\n"
             ".reg .b32 %%x, %%y, %%lane, %%thread, %%index, %%mailbox, %%hash;\n"
             ".reg .b32 %%salt, %%block_salt, %%entropy, %%near_wrap;\n"
             ".reg .b64 %%l<%1$d>, %%w<2>, %%input, %%output, %%window;\n"
             ".reg .b64 %%results, %%scratch, %%own_shared, %%own_local;\n"
             ".reg .f32 %%f<%1$d>;\n.reg .f64 %%d<%1$d>;\n"
             ".reg .pred %%p<%1$d>, %%q<%2$u>, %%c;\n%3$s}\n\n",
             REGISTERS_PER_KIND, writer->names + 1, text_string(&body));
    text_free(&body);
}

static void write_function_body(struct writer *writer)
{
    emit(writer, "ld.param.b32 %%entropy, [word]; mov.u32 %%salt, $i; mov.u32 %%near_wrap, -9;");
    write_first_values(writer);
    emit(writer, "ld.param.b64 %%l0, [long];");
    writer->budget = random_between(&writer->random, 1, 6);
    write_statements(writer, (struct scope){.loops = 1});
    emit(writer, "xor.b32 $h, $h, $r; cvt.u32.u64 %%t0, %%l0; add.u32 $h, $h, %%t0; "
                 "st.param.b32 [returned], $h; ret;");
}

static void write_functions(struct writer *writer)
{
    unsigned features = writer->features;
    if (uses(writer, FEATURE_INDIRECT_CALLS))
        text_add(writer->ptx, ".func " SIGNATURE "\n%s\n", "recursive", recursive_body);

    writer->features &= FEATURE_FLOAT | FEATURE_DIVERGENCE | FEATURE_IRREDUCIBLE | FEATURE_CALLS;
    for (int left = random_between(&writer->random, 1, MAX_FUNCTIONS); left > 0; left--) {
        char name[32];
        snprintf(name, sizeof name, "function%u", writer->functions);
        text_add(writer->ptx, ".func " SIGNATURE "\n", name);
        write_definition(writer, write_function_body);
        writer->functions++;
    }
    writer->features = features;
}

static void write_private_words(struct writer *writer)
{
    unsigned thread_stride = writer->interleaved ? 4 : 4 * PRIVATE_WORDS;
    emit(writer,
         "mad.wide.u32 %%scratch, %%index, %u, %%output; add.u64 %%scratch, %%scratch, %zu;",
         thread_stride, offsetof(struct output, scratch));
    if (uses(writer, FEATURE_SHARED)) {
        emit(writer, ".shared .align 4 .b32 shared_words[%u];",
             PRIVATE_WORDS * writer->block_threads);
        emit(writer, "mov.u64 %%w0, shared_words; mad.wide.u32 %%own_shared, %%thread, %u, %%w0;",
             thread_stride);
        for (unsigned i = 0; i < PRIVATE_WORDS; i++)
            emit(writer, "st.shared.u32 [%%own_shared+%u], $x;",
                 4 * i * (writer->interleaved ? writer->block_threads : 1));
    }
    if (uses(writer, FEATURE_LOCAL)) {
        emit(writer, ".local .align 16 .b32 local_words[%d]; mov.u64 %%own_local, local_words;",
             PRIVATE_WORDS);
        for (unsigned i = 0; i < PRIVATE_WORDS; i += 4)
            emit(writer, "st.local.v4.u32 [local_words+%u], {$x, $x, $x, $x};", 4 * i);
    }
}

static void write_mailboxes(struct writer *writer)
{
    emit(writer, ".shared .align 4 .b32 mailboxes[%u];", 2 * writer->block_threads);
    emit(writer, "mov.u32 %%t0, mailboxes; mad.lo.u32 %%mailbox, %%thread, 4, %%t0; "
                 "st.shared.u32 [%%mailbox], $x;");
    if (uses(writer, FEATURE_BARRIERS | FEATURE_WAITS)) /* the flags follow the mailboxes */
        emit(writer, "st.shared.u32 [%%mailbox+%u], 0; bar.sync 0;", 4 * writer->block_threads);
}

/* Returns the number of a register that holds the mask of the warp's lanes. The last warp may lack
 * some. */
static unsigned write_members(struct writer *writer)
{
    unsigned name = fresh_name(writer);
    if (writer->block_threads % WARP_SIZE == 0 || random_one_in(&writer->random, 2))
        emit(writer, "mov.b32 %%k%u, -1;", name);
    else
        emit(writer,
             "sub.u32 %%t0, %%lane, %%thread; add.u32 %%t0, %%t0, %u; bmsk.clamp.b32 %%k%u, 0, "
             "%%t0;",
             writer->block_threads, name);
    return name;
}

/* Some registers are left out, so that not everything is live to the end. */
static void write_results(struct writer *writer)
{
    unsigned row = 0;
    emit(writer, "done:\nst.global.u32 [%%results], $h;");
    for (const char *kind = "ruafldp"; *kind; kind++) {
        for (unsigned i = 0; i < REGISTERS_PER_KIND; i++) {
            if (random_one_in(&writer->random, 3))
                continue;
            if (*kind == 'p')
                emit(writer, "selp.b32 %%t0, 1, 0, %%p%u;", i);
            else if (*kind == 'l' || *kind == 'd')
                emit(writer, "mov.b64 {%%t0, %%t1}, %%%c%u; mad.lo.u32 %%t0, %%t1, 33, %%t0;",
                     *kind, i);
            else
                emit(writer, "mov.b32 %%t0, %%%c%u;", *kind, i);
            emit(writer, "st.global.u32 [%%results+%u], %%t0;", ++row * 4 * MAX_GRID_THREADS);
        }
    }
    emit(writer, "ret;");
}

static void write_kernel_body(struct writer *writer)
{
    struct scope scope = {.whole_block = true};
    emit(writer, "ld.param.u64 %%input, [input]; ld.param.u64 %%output, [output]; "
                 "ld.param.u64 %%window, [window]; ld.param.u32 %%salt, [salt]; "
                 "ld.param.u32 %%near_wrap, [near_wrap]; mov.u32 %%entropy, %%salt;");
    write_first_values(writer);
    emit(writer, "mad.wide.u32 %%results, %%index, 4, %%output; add.u64 %%results, %%results, %zu;",
         offsetof(struct output, results));
    write_private_words(writer);
    if (writer->features & (FEATURE_BARRIERS | FEATURE_WARP))
        write_mailboxes(writer);
    if (uses(writer, FEATURE_WARP))
        scope.members = write_members(writer);

    writer->budget = random_between(&writer->random, 4, 50);
    write_statements(writer, scope);
    write_results(writer);
}

struct generated generate_kernel(uint64_t seed)
{
    struct generated kernel = {0};
    struct writer writer = {.random = {seed}, .ptx = &kernel.ptx};
    struct random *random = &writer.random;

    kernel.block = random_block(random);
    kernel.grid = random_grid(random, volume(kernel.block));
    kernel.salt = random_bits(random);
    kernel.near_wrap = -random_between(random, 1, 100);
    writer.block_threads = volume(kernel.block);
    writer.grid_threads = volume(kernel.grid) * writer.block_threads;
    writer.features = random_features(random);
    if (kernel.grid.x % 2)
        writer.features &= ~FEATURE_CLUSTERS;
    writer.interleaved = random_one_in(random, 2);

    text_add(&kernel.ptx,
             "// grid (%u,%u,%u), block (%u,%u,%u), salt %#x, near_wrap %#x\n" PTX_HEADER "\n",
             kernel.grid.x, kernel.grid.y, kernel.grid.z, kernel.block.x, kernel.block.y,
             kernel.block.z, kernel.salt, kernel.near_wrap);
    if (uses(&writer, FEATURE_CALLS))
        write_functions(&writer);
    text_add(&kernel.ptx, ".visible .entry generated(.param .u64 input, .param .u64 output, "
                          ".param .u64 window, .param .u32 salt, .param .u32 near_wrap)\n");
    write_definition(&writer, write_kernel_body);
    return kernel;
}

/* The launch's shape and arguments are in the comment on the file's first line. */
struct generated read_generated(const char *path)
{
    struct generated kernel = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    for (char line[256]; fgets(line, sizeof line, file);)
        text_add(&kernel.ptx, "%s", line);
    fclose(file);

    uint32_t *numbers[] = {&kernel.grid.x,  &kernel.grid.y,  &kernel.grid.z, &kernel.block.x,
                           &kernel.block.y, &kernel.block.z, &kernel.salt,   &kernel.near_wrap};
    char *cursor = kernel.ptx.chars;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!cursor || !(cursor = strpbrk(cursor, "0123456789\n")) || *cursor == '\n')
            errx(EXIT_FAILURE, "%s does not say how it is launched", path);
        *numbers[i] = (uint32_t)strtoul(cursor, &cursor, 0);
    }
    return kernel;
}
