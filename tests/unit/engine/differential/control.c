/* The part of the random kernel generator that writes branches, loops and calls, and chooses the
 * next statement. */
#include "tests/unit/engine/differential/writer.h"

enum { MAX_LOOP_DEPTH = 2, IRREDUCIBLE_BLOCKS = 3, SWITCH_CASES = 4 };

static struct scope inner(struct scope scope)
{
    scope.depth++;
    return scope;
}

/* A scope in which threads diverge, and no register says which of them are present. */
static struct scope scattered(struct scope scope)
{
    scope = inner(scope);
    scope.whole_block = false;
    scope.members = 0;
    return scope;
}

/* The scope of the threads whose %qN has the value `truth`. All of `scope` must pass here. */
static struct scope subset(struct writer *writer, struct scope scope, unsigned name, bool truth)
{
    struct scope part = scattered(scope);
    if (scope.members && !random_one_in(&writer->random, 4)) {
        part.members = fresh_name(writer);
        emit(writer, "vote.sync.ballot.b32 %%k%u, %s%%q%u, %%k%u;", part.members, truth ? "" : "!",
             name, scope.members);
    }
    return part;
}

static void write_arms(struct writer *writer, unsigned name, struct scope yes, struct scope no)
{
    emit(writer, "@!%%q%1$u bra L%1$u;", name);
    write_statements(writer, yes);
    if (random_one_in(&writer->random, 2)) {
        unsigned end = fresh_name(writer);
        emit(writer, "bra L%u;\nL%u:", end, name);
        write_statements(writer, no);
        name = end;
    }
    emit(writer, "L%u:", name);
}

static void write_if(struct writer *writer, struct scope scope)
{
    unsigned name = fresh_name(writer);
    write_condition(writer, name);
    struct scope yes = subset(writer, scope, name, true), no = subset(writer, scope, name, false);
    write_arms(writer, name, yes, no);
}

/* %block_salt is never assigned, so a whole block agrees on it. */
static void write_uniform_if(struct writer *writer, struct scope scope)
{
    unsigned name = fresh_name(writer);
    emit(writer, "bfe.u32 %%t0, %%block_salt, $n, 1; setp.eq.u32 %%q%u, %%t0, 0;", name);
    write_arms(writer, name, inner(scope), inner(scope));
}

/* The counter %kN is seen within the loop and after it. The test is at the top or the bottom. */
static void write_loop(struct writer *writer, struct scope scope, struct scope body,
                       const char *limit_source)
{
    unsigned counter = fresh_name(writer), limit = fresh_name(writer);
    bool tests_first = random_one_in(&writer->random, 2);
    bool narrows = body.members != scope.members && body.members;
    body.loops++;
    body.leave = body.members || body.whole_block ? 0 : limit;

    emit(writer, "bfe.u32 %%k%u, %s, <0|1|3>, <1|2|2|3>; mov.u32 %%k%u, 0;", limit, limit_source,
         counter);
    if (narrows)
        emit(writer, "mov.b32 %%k%u, %%k%u;", body.members, scope.members);
    emit(writer, "L%u:", counter);
    if (!tests_first)
        write_statements(writer, body);

    /* A step that comes from the grid's size makes it look like a grid-stride loop. */
    emit(writer, "mov.u32 %%t0, <1|%%nctaid.x>; min.u32 %%t0, %%t0, 1;");
    emit(writer, "setp.lt.u32 %%q%1$u, %%k%1$u, %%k%2$u; add.u32 %%k%1$u, %%k%1$u, %%t0;", counter,
         limit);
    if (narrows)
        emit(writer, "vote.sync.ballot.b32 %%k%1$u, %%q%2$u, %%k%1$u;", body.members, counter);
    if (tests_first) {
        emit(writer, "@!%%q%u bra L%u;", counter, limit);
        emit(writer, "add.u32 <$R|$U|$A>, $=, %%k%u;", counter);
        write_statements(writer, body);
        emit(writer, "bra L%u;", counter);
    } else {
        emit(writer, "@%%q%1$u bra L%1$u;", counter);
    }
    emit(writer, "L%u:\nmad.lo.u32 <$R|$U>, $=, 3, %%k%u; ^", limit, counter);
}

static void write_uniform_loop(struct writer *writer, struct scope scope)
{
    write_loop(writer, scope, inner(scope), "%block_salt");
}

static void write_divergent_loop(struct writer *writer, struct scope scope)
{
    struct scope body = scattered(scope);
    if (scope.members && random_one_in(&writer->random, 2))
        body.members = fresh_name(writer);
    write_loop(writer, scope, body, "<$x|$r|$h>");
}

static void write_break(struct writer *writer, struct scope scope)
{
    unsigned name = fresh_name(writer);
    write_condition(writer, name);
    emit(writer, "@%%q%u bra L%u;", name, scope.leave);
}

/* Writes irreducible control flow: basic blocks that each jump to any other until a counter runs
 * out. */
static void write_irreducible_loop(struct writer *writer, struct scope scope)
{
    struct scope body = scattered(scope);
    unsigned fuel = fresh_name(writer), blocks[IRREDUCIBLE_BLOCKS];
    for (unsigned i = 0; i < IRREDUCIBLE_BLOCKS; i++)
        blocks[i] = fresh_name(writer);
    body.loops++;

    emit(writer, "and.b32 %%k%u, <$x|5>, 7;", fuel);
    write_condition(writer, fuel);
    emit(writer, "@%%q%u bra L%u;", fuel,
         blocks[random_between(&writer->random, 1, IRREDUCIBLE_BLOCKS - 1)]);
    for (unsigned i = 0; i < IRREDUCIBLE_BLOCKS; i++) {
        emit(writer, "L%u:", blocks[i]);
        write_statements(writer, body);
        write_condition(writer, fuel);
        emit(writer,
             "sub.s32 %%k%1$u, %%k%1$u, 1; setp.gt.and.s32 %%q%1$u, %%k%1$u, 0, %%q%1$u; "
             "@%%q%1$u bra L%2$u;",
             fuel, i == IRREDUCIBLE_BLOCKS - 1 ? blocks[0] : RANDOM_ITEM(&writer->random, blocks));
    }
}

/* Cases may fall through. */
static void write_switch(struct writer *writer, struct scope scope)
{
    unsigned end = fresh_name(writer), cases[SWITCH_CASES];
    for (unsigned i = 0; i < SWITCH_CASES; i++)
        cases[i] = fresh_name(writer);
    emit(writer, "table%u: .branchtargets L%u, L%u, L%u, L%u;", end, cases[2], cases[0], cases[3],
         cases[1]);
    emit(writer, "and.b32 %%t0, $x, %d; brx.idx %%t0, table%u;", SWITCH_CASES - 1, end);
    for (unsigned i = 0; i < SWITCH_CASES; i++) {
        emit(writer, "L%u:", cases[i]);
        write_statements(writer, scattered(scope));
        if (!random_one_in(&writer->random, 3))
            emit(writer, "bra L%u;", end);
    }
    emit(writer, "L%u:", end);
}

/* Barriers and warp operations stop waiting for a thread once it has exited. */
static void write_exit(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const exits[] = {
        "@%c bra done;",
        "@%c st.global.u32 [%results], $h; @%c <exit|ret>;",
    };
    unsigned name = fresh_name(writer);
    write_condition(writer, name);
    emit(writer, "and.b32 %%t0, <$h|$x>, <1|3>; setp.eq.and.u32 %%c, %%t0, 0, %%q%u;", name);
    EMIT_ONE(writer, exits);
}

static void write_call(struct writer *writer, UNUSED struct scope scope)
{
    unsigned callee = random_below(&writer->random, writer->functions);
    emit(writer, "{\n.param .b32 first; .param .b64 second; .param .b32 result; "
                 "st.param.b32 [first], $x; st.param.b64 [second], $l;");
    if (!uses(writer, FEATURE_INDIRECT_CALLS) || random_one_in(&writer->random, 3)) {
        emit(writer, "call (result), function%u, (first, second);", callee);
    } else if (random_one_in(&writer->random, 2)) {
        emit(writer, "call (result), recursive, (first, second);");
    } else {
        unsigned name = fresh_name(writer);
        emit(writer,
             "mov.u64 %%w0, function%1$u; mov.u64 %%w1, <function0|recursive>; "
             "selp.b64 %%w0, %%w0, %%w1, $p; "
             "prototype%2$u: .callprototype (.param .b32 _) _ (.param .b32 _, .param .b64 _); "
             "call (result), %%w0, (first, second), prototype%2$u;",
             callee, name);
    }
    emit(writer, "ld.param.b32 $R, [result]; ^\n}");
}

enum need {
    NEED_DEPTH = 1 << 0,
    NEED_LOOP_DEPTH = 1 << 1,
    NEED_WHOLE_BLOCK = 1 << 2,
    NEED_MEMBERS = 1 << 3,
    NEED_LOOP_TO_LEAVE = 1 << 4,
    NEED_FUNCTION = 1 << 5,
};

static const struct {
    statement *write;
    unsigned weight, features, needs;
} statements[] = {
    {write_integer, 8, 0, 0},
    {write_uniform, 3, 0, 0},
    {write_affine, 3, 0, 0},
    {write_long, 3, 0, 0},
    {write_predicate, 2, 0, 0},
    {write_float, 8, FEATURE_FLOAT, 0},
    {write_tiny_floats, 3, FEATURE_FLOAT, 0},
    {write_input_load, 3, FEATURE_GLOBAL, 0},
    {write_wrapping_load, 1, FEATURE_GLOBAL, 0},
    {write_private_access, 5, FEATURE_GLOBAL, 0},
    {write_atomic, 1, FEATURE_GLOBAL | FEATURE_ATOMICS, 0},
    {write_block_exchange, 4, FEATURE_BARRIERS, NEED_WHOLE_BLOCK},
    {write_named_exchange, 3, FEATURE_BARRIERS | FEATURE_WAITS, NEED_WHOLE_BLOCK},
    {write_polled_exchange, 3, FEATURE_BARRIERS | FEATURE_WAITS, NEED_WHOLE_BLOCK},
    {write_cluster_exchange, 4, FEATURE_BARRIERS | FEATURE_CLUSTERS, NEED_WHOLE_BLOCK},
    {write_warp_exchange, 1, FEATURE_WARP, NEED_MEMBERS},
    {write_shuffle, 3, FEATURE_WARP, NEED_MEMBERS},
    {write_warp_reduction, 3, FEATURE_WARP, NEED_MEMBERS},
    {write_uniform_if, 1, 0, NEED_DEPTH},
    {write_uniform_loop, 3, 0, NEED_DEPTH | NEED_LOOP_DEPTH},
    {write_if, 5, FEATURE_DIVERGENCE, NEED_DEPTH},
    {write_divergent_loop, 3, FEATURE_DIVERGENCE, NEED_DEPTH | NEED_LOOP_DEPTH},
    {write_break, 3, FEATURE_DIVERGENCE, NEED_LOOP_TO_LEAVE},
    {write_switch, 1, FEATURE_IRREDUCIBLE, NEED_DEPTH},
    {write_irreducible_loop, 2, FEATURE_IRREDUCIBLE, NEED_DEPTH | NEED_LOOP_DEPTH},
    {write_exit, 1, FEATURE_EXITS, 0},
    {write_call, 2, FEATURE_CALLS, NEED_FUNCTION},
};

static void write_statement(struct writer *writer, struct scope scope)
{
    unsigned met = (scope.depth < MAX_DEPTH && writer->budget > 0 ? NEED_DEPTH : 0) |
                   (scope.loops < MAX_LOOP_DEPTH ? NEED_LOOP_DEPTH : 0) |
                   (scope.whole_block ? NEED_WHOLE_BLOCK : 0) | (scope.members ? NEED_MEMBERS : 0) |
                   (scope.leave ? NEED_LOOP_TO_LEAVE : 0) | (writer->functions ? NEED_FUNCTION : 0);

    statement *chosen = write_integer;
    unsigned total = 0;
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        if (!uses(writer, statements[i].features) || statements[i].needs & ~met)
            continue;
        total += statements[i].weight;
        if (random_below(&writer->random, total) < statements[i].weight)
            chosen = statements[i].write;
    }
    writer->budget--;
    chosen(writer, scope);
}

/* The outermost scope goes on until the budget is spent. */
void write_statements(struct writer *writer, struct scope scope)
{
    int count = random_between(&writer->random, 1, 5);
    while (count-- > 0 || (scope.depth == 0 && writer->budget > 0))
        write_statement(writer, scope);
}
