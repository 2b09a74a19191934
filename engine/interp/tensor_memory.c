/* Allocates tensor memory, and decodes and validates the operands of tcgen05's instructions. */
#include "engine/interp/tensor_memory.h"

#include "engine/interp/cluster.h"
#include "engine/interp/handlers.h"

static void require(const struct lane_context *at, bool holds, const char *rule)
{
    if (UNLIKELY(!holds))
        warp_fault_for(at->warp, at->step, at->lane, FAULT_ILLEGAL_INSTRUCTION, rule);
}

static union tmem_immediate form_of(const struct lane_context *at)
{
    return (union tmem_immediate){.imm = at->step->insn->imm};
}

static uint64_t source_value(const struct lane_context *at, unsigned index, bool wide)
{
    return lane_get(listed_row(at->warp, at->step, at->step->insn->dst_count + index), wide,
                    at->lane);
}

static uint32_t word_source(const struct lane_context *at, unsigned index)
{
    return (uint32_t)source_value(at, index, false);
}

/* For an instruction of the whole warp. */
static uint32_t common_source(const struct lane_context *at, unsigned index)
{
    const uint32_t *row = listed_row(at->warp, at->step, at->step->insn->dst_count + index);
    uint32_t differences = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        differences |= row[lane] ^ row[0];
    require(at, at->warp->active == ALL_LANES && !differences,
            "this tcgen05 instruction needs all 32 threads of a warp, with the same operands");
    return row[0];
}

static struct tmem_group group_of(const struct lane_context *at)
{
    struct tmem_group group = {{at->warp->block}, 1U + form_of(at).is_pair};
    require(at, group.count == 1 || cluster_pair_of(at->warp->block, group.blocks),
            ".cta_group::2 needs a cluster with an even number of blocks");
    return group;
}

static unsigned column_of(uint32_t address)
{
    return address & 0xffff;
}

static unsigned lane_of(uint32_t address)
{
    return address >> 16;
}

static void require_allocated(const struct lane_context *at, const struct tmem_group *group,
                              struct column_span span)
{
    for (unsigned i = 0; span.count && i < group->count; i++)
        for (unsigned unit = span.first / TMEM_UNIT_COLUMNS;
             unit * TMEM_UNIT_COLUMNS < span.first + span.count; unit++)
            require(at,
                    unit < TMEM_UNITS && group->blocks[i]->tensor_memory->allocations.holders[unit],
                    "these columns of tensor memory are not allocated");
}

/* Allocation. */

void tensor_memory_start(struct thread_block *block)
{
    if (!block->tensor_memory)
        block->tensor_memory =
            memset(xalloc_aligned(sizeof(struct tensor_memory)), 0, sizeof(struct tensor_memory));
    block->tensor_memory->allocations = (struct tmem_allocations){0};
}

static const uint8_t no_holders[TMEM_UNITS];

void tensor_memory_finish(struct thread_block *block)
{
    const struct tmem_allocations *own = &block->tensor_memory->allocations;
    if (own->last_step && memcmp(own->holders, no_holders, TMEM_UNITS) != 0)
        warp_fault_for(own->last_warp, own->last_step, 0, FAULT_TENSOR_MEMORY_LEAK,
                       "the block ended without freeing its tensor memory");
}

static unsigned allocate(const struct lane_context *at, unsigned units)
{
    struct tmem_group group = group_of(at);
    struct tmem_allocations *own = &at->warp->block->tensor_memory->allocations;
    require(at, !own->is_relinquished, "tcgen05.alloc comes after relinquish_alloc_permit");
    own->last_step = at->step;
    own->last_warp = at->warp;
    if (own->from_peer_count) {
        unsigned column = own->from_peer[0];
        memmove(own->from_peer, own->from_peer + 1, --own->from_peer_count * sizeof(uint16_t));
        return column;
    }
    unsigned first = 0;
    while (first < TMEM_UNITS && memcmp(own->holders + first, no_holders, units) != 0)
        first += units;
    require(
        at, first < TMEM_UNITS,
        "tcgen05.alloc would wait for columns that its own block holds, which is not supported");
    for (unsigned i = 0; i < group.count; i++) {
        struct tmem_allocations *each = &group.blocks[i]->tensor_memory->allocations;
        require(at, each->from_peer_count < TMEM_UNITS,
                "the other block of the pair takes no part in tcgen05.alloc");
        for (unsigned unit = first; unit < first + units; unit++)
            each->holders[unit]++;
        if (each != own)
            each->from_peer[each->from_peer_count++] = (uint16_t)(first * TMEM_UNIT_COLUMNS);
    }
    return first * TMEM_UNIT_COLUMNS;
}

const struct step *run_tmem_manage(struct warp *warp, const struct step *step)
{
    const struct lane_context *at = &(struct lane_context){warp, step, __builtin_ctz(warp->active)};
    struct tmem_allocations *own = &warp->block->tensor_memory->allocations;
    uint32_t address = common_source(at, 0), columns = common_source(at, 1);
    enum tmem_action action = form_of(at).action;
    require(at,
            action == TMEM_RELINQUISH || (columns >= TMEM_UNIT_COLUMNS && columns <= TMEM_COLUMNS &&
                                          !(columns & (columns - 1))),
            "the columns of tensor memory must be a power of two from 32 to 512");
    if (action == TMEM_ALLOCATE) {
        address = allocate(at, columns / TMEM_UNIT_COLUMNS);
    } else if (action == TMEM_FREE) {
        require(at, address % TMEM_UNIT_COLUMNS == 0 && address < TMEM_COLUMNS,
                "tcgen05.dealloc needs an address that tcgen05.alloc gave");
        require_allocated(at, &(struct tmem_group){{warp->block}, 1},
                          (struct column_span){address, columns});
        for (unsigned i = 0; i < columns / TMEM_UNIT_COLUMNS; i++)
            own->holders[address / TMEM_UNIT_COLUMNS + i]--;
    } else {
        own->is_relinquished = true;
    }
    EACH_BIT (lane, warp->active)
        lane_set(listed_row(warp, step, 0), false, lane, address);
    return step + 1;
}

/* Loads, stores and copies. */

/* The warp's own quarter is used whichever one the address names, since kernels rely on that. */
struct tmem_transfer tmem_decode_transfer(struct warp *warp, const struct step *step)
{
    const struct lane_context *at = &(struct lane_context){warp, step, __builtin_ctz(warp->active)};
    uint32_t address = common_source(at, 0);
    struct tmem_transfer transfer = {
        .form = form_of(at),
        .registers = step->insn->dst_count + step->insn->src_count - 1U,
        .quarter = warp->index % TMEM_QUARTERS,
        .first_lane = lane_of(address) % WARP_SIZE,
    };
    enum tmem_shape shape = transfer.form.transfer.shape;
    unsigned lanes = shape == SHAPE_32X32 ? WARP_SIZE : WARP_SIZE / 2;
    require(at, transfer.first_lane % lanes == 0,
            "the first lane of tensor memory must be a multiple of the shape's lanes");
    transfer.lanes = ALL_LANES >> (WARP_SIZE - lanes) << transfer.first_lane;
    unsigned columns = transfer.registers << transfer.form.transfer.packs;
    bool is_split = shape == SHAPE_16X32_TWICE;
    transfer.spans[0] =
        (struct column_span){column_of(address), is_split ? columns : columns * WARP_SIZE / lanes};
    if (is_split)
        transfer.spans[1] = (struct column_span){
            column_of(address) + transfer.form.transfer.second_offset, columns};
    for (unsigned i = 0; i < COUNT_OF(transfer.spans); i++)
        require_allocated(at, &(struct tmem_group){{warp->block}, 1}, transfer.spans[i]);
    return transfer;
}

/* The caller has set the matrix's shape. */
static void read_descriptor(const struct lane_context *at, struct shared_matrix *matrix,
                            unsigned source)
{
    static const uint8_t widths[] = {PIECE_BYTES, 128, 128, 0, 64, 0, 32, 0};
    uint64_t descriptor = source_value(at, source, true);
    matrix->width = widths[descriptor >> 61];
    matrix->keeps_32_bytes = descriptor >> 61 == 1;
    require(at, (descriptor >> 46 & 7) == 1,
            "bits 46 to 48 of tcgen05's shared memory descriptor must hold 1");
    require(at, matrix->width, "the shared memory descriptor has an invalid swizzle");
    require(at, !(descriptor >> 52 & 1), "an absolute leading address is not supported");
    require(at, matrix->keeps_32_bytes == (matrix->is_transposed && matrix->element_bits == 32),
            "the swizzle in units of 32 bytes is for transposed tf32, which needs it");
    require(at, !matrix->is_transposed || matrix->lines * matrix->element_bits % 128 == 0,
            "a transposed matrix of 8-bit elements needs a multiple of 16 columns in each block");
    shared_matrix_place(matrix, at->warp->block, descriptor);
}

struct tmem_copy tmem_decode_copy(struct warp *warp, const struct step *step, unsigned lane)
{
    static const uint8_t lines[] = {128, 64, 64, 32};
    const struct lane_context *at = &(struct lane_context){warp, step, lane};
    union tmem_immediate form = form_of(at);
    uint32_t address = word_source(at, 0);
    struct tmem_copy copy = {
        .group = group_of(at),
        .source = {.element_bits = 8,
                   .packed_bits = form.copy.packed_bits,
                   .lines = lines[form.copy.spread],
                   .k = form.copy.columns * sizeof(uint32_t)},
        .target = {column_of(address), form.copy.columns},
    };
    require(at, !lane_of(address), "tcgen05.cp must start at lane 0");
    read_descriptor(at, &copy.source, 1);
    require_allocated(at, &copy.group, copy.target);
    return copy;
}

/* Products. */

union instruction_descriptor {
    struct {
        uint32_t selector : 2, is_sparse : 1, saturates : 1, d_type : 2, : 1;
        uint32_t a_type : 3, b_type : 3, negates_a : 1, negates_b : 1;
        uint32_t transposes_a : 1, transposes_b : 1, eighth_of_n : 6, : 1, sixteenth_of_m : 5;
    };
    struct { /* with block scales */
        uint32_t : 4, b_scale_byte : 2, : 17, has_e8m0_scales : 1, : 5;
        uint32_t a_scale_byte : 2, has_k_of_96 : 1;
    };
    uint32_t bits;
};

static enum multiplicand read_type(const struct lane_context *at, unsigned code,
                                   struct shared_matrix *matrix)
{
    static const struct {
        enum multiplicand type;
        uint8_t element_bits, packed_bits;
    } formats[][8] = {
        [TMEM_F16] = {{MULTIPLY_F16, 16, 0}, {MULTIPLY_BF16, 16, 0}},
        [TMEM_TF32] = {[2] = {MULTIPLY_TF32, 32, 0}},
        [TMEM_F8F6F4] = {{MULTIPLY_E4M3, 8, 0},
                         {MULTIPLY_E5M2, 8, 0},
                         [3] = {MULTIPLY_E2M3, 8, 6},
                         {MULTIPLY_E3M2, 8, 6},
                         {MULTIPLY_E2M3, 8, 4}},
        [TMEM_I8] = {{MULTIPLY_U8, 8, 0}, {MULTIPLY_S8, 8, 0}},
        [TMEM_MXF4] = {[1] = {MULTIPLY_E2M1, 4, 0}},
    };
    enum tmem_kind kind = form_of(at).mma.kind;
    __auto_type format = &formats[kind == TMEM_MXF8F6F4 ? TMEM_F8F6F4 : MIN(kind, TMEM_MXF4)][code];
    require(at, format->element_bits, "the instruction descriptor has a type of another kind");
    require(at, format->element_bits > 4 || !matrix->is_transposed,
            "this kind of product cannot transpose");
    matrix->element_bits = format->element_bits;
    matrix->packed_bits = format->packed_bits;
    matrix->k = (uint16_t)(2 * 8 * PIECE_BYTES / format->element_bits);
    return format->type;
}

static void read_types(const struct lane_context *at, struct tmem_product *p,
                       union instruction_descriptor given)
{
    enum { GIVES_F16, GIVES_F32, GIVES_S32 };
    enum tmem_kind kind = p->form.mma.kind;
    p->a.is_transposed = given.transposes_a;
    p->b.is_transposed = given.transposes_b;
    p->a_type = read_type(at, given.a_type, &p->a);
    p->b_type = read_type(at, given.b_type, &p->b);
    p->b.k <<= p->form.mma.is_sparse;
    p->negates = given.negates_a != given.negates_b;
    p->saturates = given.saturates;
    unsigned d_type = kind >= TMEM_MXF8F6F4 ? GIVES_F32 : given.d_type;
    p->gives_halves = d_type == GIVES_F16 &&
                      (kind == TMEM_F8F6F4 || (kind == TMEM_F16 && !given.a_type && !given.b_type));
    require(at, p->gives_halves || d_type == (kind == TMEM_I8 ? GIVES_S32 : GIVES_F32),
            "the instruction descriptor's type of D does not suit A and B");
    require(at, kind != TMEM_I8 || !(given.negates_a | given.negates_b),
            "a product of integers cannot negate");
    require(at, given.is_sparse == p->form.mma.is_sparse,
            "only one of the instruction and its descriptor is sparse");
}

static bool has_shape(union tmem_immediate form, unsigned rows, unsigned n)
{
    if (form.mma.is_weight_stationary)
        return (rows == 32 || rows == 64 || rows == 128) &&
               (n == 64 || n == 128 || (n == 256 && !form.mma.is_sparse));
    unsigned unit = 8U << form.is_pair << (form.mma.kind == TMEM_I8 && (form.is_pair || n > 32));
    return n && n <= 256 && n % unit == 0 &&
           (rows == 128 || (rows == 64 && (form.is_pair || !form.mma.scale_count)));
}

static void read_shape(const struct lane_context *at, struct tmem_product *p,
                       union instruction_descriptor given)
{
    unsigned rows = given.sixteenth_of_m * 16U / p->group.count, n = given.eighth_of_n * 8U;
    require(at, has_shape(p->form, rows, n), "this form of tcgen05.mma has no such M and N");
    require(at, !(p->form.is_pair && p->form.mma.is_sparse && rows == 64),
            "a pair's sparse product with M of 128 is not supported");
    bool uses_half = rows == 64 && !p->form.is_pair && !p->form.mma.is_weight_stationary;
    uint32_t d = word_source(at, TMEM_D);
    p->a.lines = (uint16_t)rows;
    p->b.lines = (uint16_t)(n / p->group.count);
    p->quarter_rows = uses_half ? WARP_SIZE / 2 : WARP_SIZE;
    p->row_quarters = rows / p->quarter_rows;
    p->first_lane = lane_of(d);
    require(at, p->first_lane == 0 || p->first_lane == WARP_SIZE - p->quarter_rows,
            "D must start at lane 0 of tensor memory, or with M of 64 at lane 16");
    p->spans[SPAN_D] = (struct column_span){column_of(d), n * p->row_quarters / TMEM_QUARTERS};
    for (unsigned i = 0; i < 2 * TMEM_QUARTERS; i++)
        p->lanes[i / TMEM_QUARTERS][i % TMEM_QUARTERS] = ALL_LANES >> (WARP_SIZE - p->quarter_rows)
                                                                          << p->first_lane &
                                                         ~word_source(at, TMEM_DISABLED_LANES + i);
}

static struct column_span span_beside_d(const struct lane_context *at, const struct tmem_product *p,
                                        unsigned source, unsigned columns)
{
    uint32_t address = word_source(at, source);
    require(at, lane_of(address) == p->first_lane,
            "A and its metadata must start at the same lane of tensor memory as D");
    return (struct column_span){column_of(address), columns};
}

/* Only the columns of the scales' addresses count. CUTLASS keeps a byte's number in the lane. */
static void read_scales(const struct lane_context *at, struct tmem_product *p,
                        union instruction_descriptor given)
{
    unsigned count = p->form.mma.scale_count, columns = p->spans[SPAN_D].count;
    p->a_scale_byte = given.a_scale_byte;
    p->b_scale_byte = given.b_scale_byte;
    p->has_e4m3_scales = !given.has_e8m0_scales;
    require(at, !given.has_k_of_96, "a product with K of 96 is not supported");
    require(at, !p->has_e4m3_scales || count == 4, "ue4m3 scales need blocks of 16 elements");
    require(at, p->a_scale_byte % count == 0 && p->b_scale_byte % count == 0,
            "a scale factor ID must be a multiple of the number of scales in a row");
    p->spans[SPAN_A_SCALES] =
        (struct column_span){column_of(word_source(at, TMEM_A_SCALES)), p->row_quarters};
    p->spans[SPAN_B_SCALES] = (struct column_span){column_of(word_source(at, TMEM_B_SCALES)),
                                                   (columns + WARP_SIZE - 1) / WARP_SIZE};
}

void tmem_decode_product(struct tmem_product *p, struct warp *warp, const struct step *step,
                         unsigned lane)
{
    enum { A_COLUMNS = 8 };
    /* The bit that turns the mask on, and the shift. */
    const uint64_t changes_columns = 1ULL << 39 | 63ULL << 56;
    const struct lane_context *at = &(struct lane_context){warp, step, lane};
    union instruction_descriptor given = {.bits = word_source(at, TMEM_INSTRUCTION)};
    *p = (struct tmem_product){.form = form_of(at),
                               .group = group_of(at),
                               .accumulates = word_source(at, TMEM_ACCUMULATES)};
    read_types(at, p, given);
    read_shape(at, p, given);
    read_descriptor(at, &p->b, TMEM_B_DESCRIPTOR);
    if (p->form.mma.has_a_in_tmem) {
        require(at, !given.transposes_a, "an A in tensor memory cannot be transposed");
        p->spans[SPAN_A] = span_beside_d(at, p, TMEM_A, A_COLUMNS);
    } else {
        read_descriptor(at, &p->a, TMEM_A_DESCRIPTOR);
    }
    if (p->form.mma.is_sparse) {
        bool has_selector = p->a.element_bits > 8;
        p->spans[SPAN_METADATA] = span_beside_d(at, p, TMEM_METADATA, has_selector ? 1 : 2);
        p->spans[SPAN_METADATA].first += has_selector ? given.selector : 0;
    }
    if (p->form.mma.scale_count)
        read_scales(at, p, given);
    require(at, !(source_value(at, TMEM_ZERO_COLUMNS, true) & changes_columns),
            "a zero-column mask is not supported");
    for (unsigned i = 0; i < SPAN_COUNT; i++)
        require_allocated(at, &p->group, p->spans[i]);
}
