/* Tables of the PTX version and target that each instruction and directive needs, from the "PTX ISA
 * notes" and "Target ISA notes" of NVIDIA's manual, for what came after PTX ISA 3.0 and sm_30.
 * Where ptxas is more lenient than the manual, so are these tables. */
#include "engine/ptx/features.h"

/* A form is a list of terms, which must all hold. A term holds if any of its words does:
 *
 *   name    the instruction has this modifier or type
 *   >name   its first type is this          <name   a later type is
 *   #N      it has N operands               =       its first operand has a second result
 *
 * A '!' before a term negates it. */
struct feature_rule {
    const char *mnemonics, *form;
    struct ptx_level level;
};

#define F16 "f16|f16x2"
#define BF16 "bf16|bf16x2"
#define FP8 "e4m3|e5m2"
#define INT64 "b64|u64|s64"
#define ROUNDING "rn|rz|rm|rp"
#define L1_EVICTION \
    "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"
#define L2_EVICTION "L2::evict_normal|L2::evict_first|L2::evict_last"
#define ADDRESSING "ld st atom red cvta isspacep mbarrier ldmatrix wmma"

/* clang-format off */
static const struct feature_rule rules[] = {
    /* Integers. */
    {"add min max",             "u16x2|s16x2",                  {80, 90}},
    {"min max",                 "relu",                         {80, 90}},
    {"add sub mad addc subc madc", "cc " INT64,                 {43, 0}},
    {"fns",                     "",                             {60, 0}},
    {"szext bmsk",              "",                             {76, 70}},
    {"dp4a dp2a",               "",                             {50, 61}},
    {"shf",                     "",                             {31, 32}},
    {"lop3",                    "",                             {43, 50}},
    {"lop3",                    "and|or",                       {82, 70}},

    /* Floating point. */
    {"add sub mul fma",         "f32x2",                        {86, 100}},
    {"add sub fma",             ">f32 f16|bf16",                {86, 100}},
    {"add sub mul fma set setp", F16,                           {42, 53}},
    {"add sub mul set setp ex2 tanh", BF16,                     {78, 90}},
    {"fma neg abs",             BF16,                           {70, 80}},
    {"fma",                     "relu",                         {70, 80}},
    {"fma",                     "oob",                          {81, 90}},
    {"neg",                     F16,                            {60, 53}},
    {"abs",                     F16,                            {65, 53}},
    {"set",                     ">u16|>s16|>u32|>s32 " F16,     {65, 53}},
    {"min max",                 "NaN|" F16 "|" BF16,            {70, 80}},
    {"min max",                 "xorsign",                      {72, 86}},
    {"min max",                 "#4",                           {88, 100}},
    {"tanh",                    "",                             {70, 75}},
    {"ex2",                     F16,                            {70, 75}},
    {"rsqrt",                   "ftz f64",                      {40, 0}},

    /* Conversions. */
    {"cvt",                     "relu|>f16x2|>bf16|>bf16x2|>tf32", {70, 80}},
    {"cvt",                     "<bf16",                        {71, 80}},
    {"cvt",                     "bf16 !f32",                    {78, 90}},
    {"cvt",                     "tf32 rn|rz",                   {78, 90}},
    {"cvt",                     "e4m3x2|e5m2x2",                {78, 89}},
    {"cvt",                     "satfinite !e4m3x2|e5m2x2",     {81, 70}},
    {"cvt",                     "satfinite tf32 rn|rz",         {86, 100}},
    {"cvt",                     "pack",                         {65, 72}},
    {"cvt",                     "u4|s4|u2|s2",                  {65, 75}},

    /* Memory. */
    {"ld ldu st mov",           "b128",                         {83, 70}},
    {"ld st atom",              "b128 sys",                     {84, 0}},
    {"ld",                      "nc",                           {31, 32}},
    {"ld st",                   "weak",                         {60, 70}},
    {"ld st atom red",          "relaxed|acquire|release|acq_rel", {60, 70}},
    {"ld st",                   "mmio",                         {82, 70}},
    {"ld st",                   L1_EVICTION,                    {74, 70}},
    {"ld st",                   "v8 b32|u32|s32|f32",           {88, 100}},
    {"ld st",                   "v4 f64|" INT64 " global",      {88, 100}},
    {"ld st",                   L2_EVICTION,                    {88, 100}},
    {"ld cp",                   "L2::64B|L2::128B",             {74, 75}},
    {"ld cp",                   "L2::256B",                     {74, 80}},
    {"ld st atom red cp",       "L2::cache_hint",               {74, 80}},
    {"ld st atom red fence",    "cluster",                      {78, 90}},
    {ADDRESSING,                "shared::cta",                  {78, 0}},
    {ADDRESSING,                "shared::cluster",              {78, 90}},
    {"ld st cvta isspacep",     "param::entry|param::func",     {83, 0}},
    {"cvta isspacep",           "const",                        {31, 0}},
    {"cvta isspacep",           "param|param::entry",           {77, 70}},
    {"prefetch",                L2_EVICTION,                    {74, 80}},
    {"prefetch",                "tensormap",                    {80, 90}},
    {"applypriority discard createpolicy", "",                  {74, 80}},
    {"mapa getctarank",         "",                             {78, 90}},
    {"multimem",                "",                             {81, 90}},
    {"multimem",                "acc::f32",                     {82, 0}},
    {"stacksave stackrestore alloca", "",                       {73, 52}},

    /* Atomics and fences. */
    {"atom red",                "and|or|xor|min|max " INT64,    {31, 32}},
    {"atom red",                "f64|cta|gpu|sys",              {50, 60}},
    {"atom red",                "f16x2",                        {62, 60}},
    {"atom red",                "f16|b16",                      {63, 70}},
    {"atom red",                BF16,                           {78, 90}},
    {"atom red",                "v2|v4|v8",                     {81, 90}},
    {"atom",                    "b128",                         {83, 90}},
    {"fence",                   "",                             {60, 70}},
    {"fence membar",            "proxy",                        {75, 60}},
    {"fence",                   "async|mbarrier_init",          {80, 90}},

    /* Asynchronous operations. */
    {"cp mbarrier",             "",                             {70, 80}},
    {"cp",                      "bulk",                         {80, 90}},
    {"cp",                      "cp_mask",                      {86, 100}},
    {"cp",                      "bulk shared::cta mbarrier::complete_tx::bytes !shared::cluster", {86, 90}},
    {"st red",                  "async",                        {81, 90}},
    {"st red",                  "async mmio|release|global|gpu|sys", {87, 100}},
    {"st",                      "bulk",                         {86, 100}},
    {"tensormap",               "",                             {83, 90}},
    {"cp",                      "tile::gather4",                {86, 100}},
    {"mbarrier",                "parity",                       {71, 0}},
    {"mbarrier",                "try_wait",                     {78, 90}},
    {"mbarrier",                "arrive|arrive_drop #3 !noComplete", {78, 90}},
    {"mbarrier",                "cta|acquire|release",          {80, 0}},
    {"mbarrier",                "expect_tx|complete_tx|cluster|shared::cluster", {80, 90}},
    {"mbarrier",                "relaxed !expect_tx|complete_tx", {86, 90}},
    {"clusterlaunchcontrol",    "",                             {86, 100}},

    /* Warps, blocks and control. */
    {"shfl vote",               "sync",                         {60, 0}},
    {"barrier brx",             "",                             {60, 0}},
    {"bar",                     "warp",                         {60, 0}},
    {"bar barrier",             "cta",                          {78, 0}},
    {"barrier",                 "cluster",                      {78, 90}},
    {"barrier",                 "acquire|release|relaxed",      {80, 0}},
    {"match",                   "",                             {60, 70}},
    {"activemask",              "",                             {62, 0}},
    {"nanosleep",               "",                             {62, 70}},
    {"redux",                   "",                             {70, 80}},
    {"griddepcontrol",          "",                             {78, 90}},
    {"elect",                   "",                             {80, 90}},

    /* Matrices. */
    {"wmma",                    "",                             {60, 70}},
    {"wmma",                    "m8n32k16|m32n8k16",            {61, 0}},
    {"wmma",                    "aligned",                      {63, 0}},
    {"wmma",                    "s8|u8|s32",                    {63, 72}},
    {"wmma",                    "m8n8k32|m8n8k128",             {63, 75}},
    {"wmma",                    "bf16|m16n16k8|m8n8k4",         {70, 80}},
    {"mma",                     "",                             {64, 70}},
    {"mma",                     "m16n8k8|m8n8k16|m8n8k32",      {65, 75}},
    {"mma",                     "m8n8k128",                     {70, 75}},
    {"mma",                     "f64|bf16|tf32|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256", {70, 80}},
    {"mma wmma",                "and",                          {71, 80}},
    {"mma",                     "f64 !m8n8k4",                  {78, 90}},
    {"mma",                     FP8,                            {84, 89}},
    {"mma",                     FP8 " m16n8k16|f16",            {87, 89}},
    {"mma",                     "sp",                           {71, 80}},
    {"mma",                     "sp::ordered_metadata",         {85, 80}},
    {"wgmma",                   "sp",                           {82, 90}},
    {"wgmma",                   "s8 u8",                        {84, 90}},
    {"tcgen05",                 "block16|block32",              {88, 100}},
    {"ldmatrix",                "",                             {65, 75}},
    {"movmatrix",               "",                             {78, 75}},
    {"stmatrix",                "",                             {78, 90}},

    /* Textures and surfaces. */
    {"tex",                     F16,                            {42, 53}},
    {"tex",                     "grad cube|acube",              {43, 0}},
    {"tex tld4",                "=",                            {71, 60}},
    {"tld4",                    "a2d|cube|acube",               {43, 0}},
    {"txq suq",                 "array_size|num_mipmap_levels|num_samples", {41, 0}},
    {"txq",                     "level",                        {43, 0}},
    {"suq",                     "memory_layout",                {42, 0}},
    {"sured",                   "min|max " INT64,               {81, 50}},
};

/* Forms that only certain "a" and "f" targets have. An "f" here stands for the "f" and "a" targets
 * of that architecture, and of the later ones in its family. */
#define WITH_TCGEN05 "sm_100f sm_110f"
#define BLACKWELL WITH_TCGEN05 " sm_120f"
#define FROM_HOPPER "sm_90a " BLACKWELL
static const struct {
    struct feature_rule rule;
    const char *targets;
} specific_rules[] = {
    {{"wgmma",      "",        {80, 90}}, "sm_90a"},
    {{"setmaxnreg", "",        {80, 90}}, FROM_HOPPER},
    {{"tensormap",  "replace", {83, 90}}, FROM_HOPPER},
    {{"tensormap",  "swizzle_atomicity", {86, 100}}, BLACKWELL},
    {{"cp",         "tile::gather4 shared::cluster|prefetch", {86, 100}}, WITH_TCGEN05},
    {{"cp",         "tile::scatter4|cta_group::1|cta_group::2", {86, 100}}, WITH_TCGEN05},
    {{"clusterlaunchcontrol", "multicast::cluster::all", {86, 100}}, BLACKWELL},
    {{"cvt",        "e2m1x2|e2m3x2|e3m2x2|ue8m0x2", {86, 100}}, BLACKWELL},
    {{"redux",      "f32", {86, 100}}, "sm_100f"},
    {{"ldmatrix stmatrix", "m16n16|m8n16|m16n8", {86, 100}}, BLACKWELL},
    {{"mma",        "block_scale|e2m1|e2m3|e3m2", {87, 120}}, "sm_120f"},
    {{"mma",        "kind::f8f6f4", {86, 100}}, BLACKWELL},
    {{"mma",        "sp::ordered_metadata kind::mxf4|kind::mxf4nvf4", {87, 120}}, "sm_120a sm_121a"},
    {{"tcgen05",    "", {86, 100}}, WITH_TCGEN05},
    {{"tcgen05",    "red", {88, 100}}, "sm_101a sm_101f sm_103f sm_110f"},
    {{"tcgen05",    "kind::i8", {86, 100}}, "sm_100a sm_101a sm_110a"},
    {{"tcgen05",    "sp kind::mxf4|kind::mxf4nvf4", {86, 100}}, "sm_100a sm_101a sm_103a sm_110a"},
};

/* Forms that have been withdrawn. Here the level is the first to lack the form. */
static const struct {
    struct feature_rule rule;
    const char *remedy;
} withdrawals[] = {
    {{"mad", "f32|f64 !" ROUNDING, {32, 20}}, "needs a rounding modifier"},
    {{"fma", "!" ROUNDING, {14, 0}}, "needs a rounding modifier"},
    {{"div rcp sqrt", "f32|f64 !approx|full|" ROUNDING, {14, 0}}, "needs .approx or a rounding modifier"},
    {{"rsqrt sin cos lg2 ex2 tanh", "!approx", {14, 0}}, "needs .approx"},
    {{"shfl vote", "!sync", {64, 70}}, "needs .sync"},
    {{"wmma", "!aligned", {63, 0}}, "needs .aligned"},
    {{"wgmma setmaxnreg tensormap", "!aligned|replace", {80, 0}}, "needs .aligned"},
};

static const struct {
    const char *name;
    struct ptx_level level;
} directives[] = {
    {"weak", {31, 0}},                  {"common", {50, 0}},
    {"alias", {63, 0}},                 {"noreturn", {64, 0}},
    {"reqnctapercluster", {78, 90}}, {"explicitcluster", {78, 90}},
    {"maxclusterrank", {78, 90}},    {"abi_preserve", {90, 80}},
    {"abi_preserve_control", {90, 80}},
};

static const struct ptx_level targets[] = {
    {30, 30}, {40, 32}, {31, 35}, {41, 37}, {40, 50},  {41, 52},  {42, 53},  {50, 60},  {50, 61},
    {50, 62}, {51, 70}, {61, 72}, {63, 75}, {70, 80},  {71, 86},  {74, 87},  {73, 88},  {78, 89},
    {78, 90}, {86, 100}, {86, 101}, {88, 103}, {90, 110}, {87, 120}, {88, 121},
};
/* clang-format on */

void ptx_require_level(const struct ptx_unit *unit, const struct lexer *lex, struct slice feature,
                       struct ptx_level level)
{
    if (unit->target < level.target)
        lex_invalid(lex, feature.start, "%.*s needs .target sm_%u or later, and this is for sm_%u",
                    SLICE_ARG(feature), level.target, unit->target);
    if (unit->version < level.version)
        lex_invalid(lex, feature.start, "%.*s needs .version %u.%u or later, and this is %u.%u",
                    SLICE_ARG(feature), level.version / 10, level.version % 10, unit->version / 10,
                    unit->version % 10);
}

void ptx_require_target(const struct ptx_unit *unit, const struct lexer *lex, struct slice name)
{
    char suffix = unit->target_suffix;
    uint8_t for_suffix = suffix == 'a' ? 80 : suffix == 'f' ? 88 : 0;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (targets[i].target == unit->target)
            ptx_require_level(unit, lex, name,
                              (struct ptx_level){MAX(targets[i].version, for_suffix), 0});
}

void ptx_require_directive(const struct ptx_unit *unit, const struct lexer *lex, struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (slice_is(name, directives[i].name))
            ptx_require_level(unit, lex, (struct slice){name.start - 1, name.length + 1},
                              directives[i].level);
}

/* The rules are taken apart once, so that most words cost one comparison of lengths or of bits. */

struct rule_atom {
    struct slice text;
    enum ptx_type type;
    bool starts_term, negates_term;
};

struct ptx_rules {
    const struct feature_rule *rule;
    const struct rule_atom *atoms, *end;
    const char *remedy;  /* NULL unless the form is withdrawn */
    const char *targets; /* NULL unless only these have the form */
    const struct ptx_rules *next;
};

static struct slice next_atom(const char **text)
{
    struct slice atom = {*text, strcspn(*text, " |")};
    *text += atom.length + (atom.start[atom.length] != '\0');
    return atom;
}

static struct ptx_rules split_form(const struct feature_rule *rule, struct arena *arena)
{
    size_t count = 0;
    for (const char *text = rule->form; *text; next_atom(&text))
        count++;
    struct rule_atom *atoms = ARENA_NEW(arena, struct rule_atom, count), *atom = atoms;
    for (const char *text = rule->form; *text; atom++) {
        atom->starts_term = text == rule->form || text[-1] == ' ';
        atom->negates_term = *text == '!';
        text += atom->negates_term;
        atom->text = next_atom(&text);
        size_t mark = *atom->text.start == '<' || *atom->text.start == '>';
        atom->type =
            ptx_type_named((struct slice){atom->text.start + mark, atom->text.length - mark});
    }
    return (struct ptx_rules){.rule = rule, .atoms = atoms, .end = atom};
}

static void add_rule(const struct ptx_rules **list, struct slice mnemonic,
                     const struct feature_rule *rule, const char *remedy, const char *only_targets,
                     struct arena *arena)
{
    for (const char *names = rule->mnemonics; *names;) {
        if (!slice_equal(next_atom(&names), mnemonic))
            continue;
        struct ptx_rules first = split_form(rule, arena);
        first.remedy = remedy;
        first.targets = only_targets;
        first.next = *list;
        *list = arena_copy(arena, &first, sizeof first);
    }
}

const struct ptx_rules *ptx_rules_for(struct slice mnemonic, struct arena *arena)
{
    const struct ptx_rules *list = NULL;
    for (size_t i = 0; i < COUNT_OF(withdrawals); i++)
        add_rule(&list, mnemonic, &withdrawals[i].rule, withdrawals[i].remedy, NULL, arena);
    /* A mnemonic's later rules mostly ask for more, so they go to the front of the list. */
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        add_rule(&list, mnemonic, &rules[i], NULL, NULL, arena);
    for (size_t i = 0; i < COUNT_OF(specific_rules); i++)
        add_rule(&list, mnemonic, &specific_rules[i].rule, NULL, specific_rules[i].targets, arena);
    return list;
}

static bool has_atom(const struct ptx_instruction_form *insn, const struct rule_atom *atom)
{
    char mark = *atom->text.start;
    if (mark == '#')
        return insn->operand_count == (unsigned)(atom->text.start[1] - '0');
    if (mark == '=')
        return insn->has_second_result;
    if (mark == '>')
        return insn->types[0] == atom->type;
    for (unsigned i = mark == '<'; atom->type && i < insn->type_count; i++)
        if (insn->types[i] == atom->type)
            return true;
    for (unsigned i = 0; !atom->type && i < insn->modifier_count; i++)
        if (slice_equal(insn->modifiers[i], atom->text))
            return true;
    return false;
}

static bool has_form(const struct ptx_instruction_form *insn, const struct ptx_rules *form)
{
    for (const struct rule_atom *atom = form->atoms; atom < form->end;) {
        bool negated = atom->negates_term, holds = false;
        do {
            holds = holds || has_atom(insn, atom);
            atom++;
        } while (atom < form->end && !atom->starts_term);
        if (holds == negated)
            return false;
    }
    return true;
}

static bool has_target_among(const struct ptx_unit *unit, const char *names)
{
    /* Which forms a later architecture keeps is not known. */
    if (unit->target_suffix && unit->target > targets[COUNT_OF(targets) - 1].target)
        return true;
    while (unit->target_suffix && *names) {
        char *suffix;
        uint64_t number = strtoul(next_atom(&names).start + strlen("sm_"), &suffix, 10);
        if (*suffix == 'a' ? unit->target == number && unit->target_suffix == 'a'
                           : unit->target >= number && unit->target / 10 == number / 10)
            return true;
    }
    return false;
}

void ptx_require_instruction(const struct ptx_unit *unit, const struct lexer *lex,
                             const struct ptx_instruction_form *insn, const struct ptx_rules *list)
{
    for (; list; list = list->next) {
        const struct feature_rule *rule = list->rule;
        if (list->targets && !has_target_among(unit, list->targets) && has_form(insn, list))
            lex_invalid(lex, insn->spelling.start,
                        "%.*s needs .target %s%s, and this is for sm_%u%.1s",
                        SLICE_ARG(insn->spelling), list->targets,
                        strchr(list->targets, ' ') ? " or their like" : "", unit->target,
                        &unit->target_suffix);
        if (ptx_unit_has(unit, rule->level) != (list->remedy != NULL) || !has_form(insn, list))
            continue;
        if (list->remedy)
            lex_invalid(lex, insn->spelling.start, "%.*s %s in PTX ISA %u.%u for sm_%u",
                        SLICE_ARG(insn->spelling), list->remedy, unit->version / 10,
                        unit->version % 10, unit->target);
        ptx_require_level(unit, lex, insn->spelling, rule->level);
    }
}
