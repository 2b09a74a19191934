/* Runs cuDNN's convolutions on oneDNN 2 or 3, in the layouts that oneDNN chooses, with reorders
 * from and to the program's layouts. The primitives of recent problems are cached. */
#include "shim/libs/cudnn/onednn/module.h"

#include <dnnl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "arch/host.h"
#include "base/threads/lock.h"
#include "shim/libs/cudnn/onednn/openmp.h"
#include "shim/libs/cudnn/onednn/versions.h"

enum { MAX_PLANS = 512 };

struct primitive_step {
    dnnl_primitive_t primitive;
    dnnl_memory_t scratchpad;
};

struct plan_operand {
    dnnl_memory_t given_memory; /* in the program's layout */
    /* The rest is used only if the convolution wants another layout. */
    dnnl_memory_t reordered;
    size_t offset; /* in the workspace */
    struct primitive_step reorder;
};

struct plan {
    struct onednn_problem problem;
    struct plan_operand operands[ROLE_COUNT];
    struct primitive_step convolution;
    size_t operand_bytes, scratchpad_bytes;
    bool usable;
};

/* The lock covers these variables, and lets only one OpenMP team run at a time. */
static struct mutex lock = MUTEX(LOCK_FACE_STATE);
static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_attr_t attributes;
static struct plan *plans[MAX_PLANS]; /* the most recently used first */
static char *workspace; /* kept between calls, since fresh pages cost as much as a reorder */
static size_t workspace_bytes;

/* Fields that oneDNN failed to make stay NULL, and the calls that are given them fail in turn. */
static void start(unsigned threads, team_runner *runner)
{
    openmp_start(threads, runner);
    dnnl_engine_create(&engine, dnnl_cpu, 0);
    dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
    dnnl_primitive_attr_create(&attributes);
    dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user);
}

static bool has_bf16(void)
{
    dnnl_cpu_isa_t needed = dnnl_cpu_isa_avx512_core_bf16;
    return (dnnl_get_effective_cpu_isa() & needed) == needed;
}

/* Describes one tensor to oneDNN. With `chosen`, oneDNN picks the layout. Grouped filters have the
 * group as an axis. */
static bool describe(layout *out, const struct onednn_problem *problem, enum convolution_role role,
                     bool chosen)
{
    bool grouped = role == ROLE_W && problem->groups > 1;
    dnnl_dims_t dims = {0}, strides = {0};
    memcpy(dims + grouped, problem->dims[role], sizeof problem->dims[role]);
    memcpy(strides + grouped, problem->strides[role], sizeof problem->strides[role]);
    if (grouped) {
        dims[0] = problem->groups;
        dims[1] /= problem->groups;
        strides[0] = dims[1] * strides[1];
    }
    int rank = grouped + 2 + problem->window.rank;
    dnnl_data_type_t type = problem->type == ELEMENT_BF16 ? dnnl_bf16 : dnnl_f32;
    return !(chosen ? layout_by_tag(out, rank, dims, type, dnnl_format_tag_any)
                    : layout_by_strides(out, rank, dims, type, strides));
}

/* oneDNN's reference code is slower than im2col. */
static bool is_fast(const_dnnl_primitive_desc_t description)
{
    const char *name = "";
    dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, &name);
    return !starts_with(name, "ref");
}

static dnnl_primitive_desc_t choose(const struct onednn_problem *problem, bool keeps_layout)
{
    struct onednn_geometry geometry = {0};
    for (int i = 0; i < problem->window.rank; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        geometry.strides[i] = axis->stride;
        geometry.gaps[i] = axis->dilation - 1;
        geometry.before[i] = axis->before;
        geometry.after[i] = axis->after;
    }
    layout layouts[ROLE_COUNT] = {0};
    bool described = true;
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++)
        described &= describe(&layouts[role], problem, role, role == ROLE_W || !keeps_layout);
    dnnl_primitive_desc_t chosen =
        described ? describe_convolution(problem->result, layouts, &geometry, attributes, engine)
                  : NULL;
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++)
        layout_destroy(&layouts[role]);
    if (chosen && !is_fast(chosen)) {
        dnnl_primitive_desc_destroy(chosen);
        return NULL;
    }
    return chosen;
}

static bool make_step(struct plan *plan, struct primitive_step *step,
                      const_dnnl_primitive_desc_t description)
{
    layout_view scratchpad = dnnl_primitive_desc_query_md(description, dnnl_query_scratchpad_md, 0);
    plan->scratchpad_bytes = MAX(plan->scratchpad_bytes, dnnl_memory_desc_get_size(scratchpad));
    return !dnnl_memory_create(&step->scratchpad, scratchpad, engine, DNNL_MEMORY_NONE) &&
           !dnnl_primitive_create(&step->primitive, description);
}

static bool make_reorder(struct plan *plan, struct primitive_step *step, layout_view from,
                         layout_view to)
{
    dnnl_primitive_desc_t description;
    if (dnnl_reorder_primitive_desc_create(&description, from, engine, to, engine, attributes))
        return false;
    bool made = make_step(plan, step, description);
    dnnl_primitive_desc_destroy(description);
    return made;
}

/* oneDNN has one name for a tensor, and another for its gradient. */
static bool is_gradient(enum convolution_role role, enum convolution_role result)
{
    return result != ROLE_Y && (role == result || role == ROLE_Y);
}

static const struct {
    dnnl_query_t query;
    int argument;
} names[ROLE_COUNT][2] = {
    [ROLE_X] = {{dnnl_query_src_md, DNNL_ARG_SRC}, {dnnl_query_diff_src_md, DNNL_ARG_DIFF_SRC}},
    [ROLE_W] = {{dnnl_query_weights_md, DNNL_ARG_WEIGHTS},
                {dnnl_query_diff_weights_md, DNNL_ARG_DIFF_WEIGHTS}},
    [ROLE_Y] = {{dnnl_query_dst_md, DNNL_ARG_DST}, {dnnl_query_diff_dst_md, DNNL_ARG_DIFF_DST}},
};

static bool make_operand(struct plan *plan, enum convolution_role role,
                         const_dnnl_primitive_desc_t convolution)
{
    enum convolution_role result = plan->problem.result;
    struct plan_operand *operand = &plan->operands[role];
    layout given;
    if (!describe(&given, &plan->problem, role, false))
        return false;
    layout_view given_memory = VIEW(given);
    layout_view reordered =
        dnnl_primitive_desc_query_md(convolution, names[role][is_gradient(role, result)].query, 0);

    bool made = !dnnl_memory_create(&operand->given_memory, given_memory, engine, DNNL_MEMORY_NONE);
    if (made && !dnnl_memory_desc_equal(given_memory, reordered)) {
        operand->offset = plan->operand_bytes;
        plan->operand_bytes += align_up(dnnl_memory_desc_get_size(reordered), HOST_PAGE_BYTES);
        made = !dnnl_memory_create(&operand->reordered, reordered, engine, DNNL_MEMORY_NONE) &&
               (role == result ? make_reorder(plan, &operand->reorder, reordered, given_memory)
                               : make_reorder(plan, &operand->reorder, given_memory, reordered));
    }
    layout_destroy(&given);
    return made;
}

static bool is_channels_last(const struct onednn_problem *problem, enum convolution_role role)
{
    return problem->dims[role][1] > 1 && problem->strides[role][1] == 1;
}

/* A plan that is not usable is kept too, so that oneDNN is asked only once. */
static struct plan *make_plan(const struct onednn_problem *problem)
{
    struct plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return NULL;
    plan->problem = *problem;
    dnnl_primitive_desc_t convolution = NULL;
    if (is_channels_last(problem, ROLE_X) && is_channels_last(problem, ROLE_Y))
        convolution = choose(problem, true);
    convolution = convolution ?: choose(problem, false);
    plan->usable = convolution && make_step(plan, &plan->convolution, convolution) &&
                   make_operand(plan, ROLE_X, convolution) &&
                   make_operand(plan, ROLE_W, convolution) &&
                   make_operand(plan, ROLE_Y, convolution);
    dnnl_primitive_desc_destroy(convolution);
    return plan;
}

static void destroy_step(const struct primitive_step *step)
{
    dnnl_primitive_destroy(step->primitive);
    dnnl_memory_destroy(step->scratchpad);
}

static void destroy_plan(struct plan *plan)
{
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++) {
        dnnl_memory_destroy(plan->operands[role].given_memory);
        dnnl_memory_destroy(plan->operands[role].reordered);
        destroy_step(&plan->operands[role].reorder);
    }
    destroy_step(&plan->convolution);
    free(plan);
}

static struct plan *find_plan(const struct onednn_problem *problem)
{
    size_t i = 0;
    while (i < MAX_PLANS - 1 && plans[i] &&
           memcmp(&plans[i]->problem, problem, sizeof *problem) != 0)
        i++;
    struct plan *plan = plans[i];
    if (!plan || memcmp(&plan->problem, problem, sizeof *problem) != 0) {
        if (!(plan = make_plan(problem)))
            return NULL;
        if (plans[i])
            destroy_plan(plans[i]);
    }
    memmove(plans + 1, plans, i * sizeof *plans);
    return plans[0] = plan;
}

static bool reserve_workspace(size_t bytes)
{
    if (workspace && bytes <= workspace_bytes)
        return true;
    free(workspace);
    workspace_bytes = align_up(bytes + 1, HOST_HUGE_PAGE_BYTES);
    workspace = aligned_alloc(HOST_HUGE_PAGE_BYTES, workspace_bytes);
    if (workspace)
        madvise(workspace, workspace_bytes, MADV_HUGEPAGE);
    return workspace;
}

/* The last element of `arguments` is set here, to the scratchpad. */
static bool run_step(const struct plan *plan, const struct primitive_step *step,
                     dnnl_exec_arg_t *arguments, int count)
{
    arguments[count - 1] = (dnnl_exec_arg_t){DNNL_ARG_SCRATCHPAD, step->scratchpad};
    return !dnnl_memory_set_data_handle(step->scratchpad, workspace + plan->operand_bytes) &&
           !dnnl_primitive_execute(step->primitive, stream, count, arguments) &&
           !dnnl_stream_wait(stream);
}

static bool reorder(const struct plan *plan, enum convolution_role role)
{
    const struct plan_operand *operand = &plan->operands[role];
    bool outwards = role == plan->problem.result;
    dnnl_exec_arg_t arguments[3] = {{outwards ? DNNL_ARG_TO : DNNL_ARG_FROM, operand->given_memory},
                                    {outwards ? DNNL_ARG_FROM : DNNL_ARG_TO, operand->reordered}};
    return !operand->reordered || run_step(plan, &operand->reorder, arguments, COUNT_OF(arguments));
}

static bool convolve_packed(const struct onednn_problem *problem, void *const data[ROLE_COUNT])
{
    HOLD(&lock);
    if (openmp_has_failed())
        return false;
    const struct plan *plan = find_plan(problem);
    if (!plan || !plan->usable || !reserve_workspace(plan->operand_bytes + plan->scratchpad_bytes))
        return false;

    dnnl_exec_arg_t arguments[ROLE_COUNT + 1];
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++) {
        const struct plan_operand *operand = &plan->operands[role];
        dnnl_memory_set_data_handle(operand->given_memory, data[role]);
        if (operand->reordered)
            dnnl_memory_set_data_handle(operand->reordered, workspace + operand->offset);
        arguments[role].arg = names[role][is_gradient(role, problem->result)].argument;
        arguments[role].memory = operand->reordered ?: operand->given_memory;
        if (role != problem->result && !reorder(plan, role))
            return false;
    }
    return run_step(plan, &plan->convolution, arguments, COUNT_OF(arguments)) &&
           reorder(plan, problem->result) && !openmp_has_failed();
}

const struct onednn accel_onednn = {start, has_bf16, convolve_packed};
