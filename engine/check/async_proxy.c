/* Follows the shared memory that the tensor cores and bulk stores read through the async proxy, in
 * pieces of 16 bytes. It finds writes to what the tensor cores may still be reading, and ordinary
 * stores that no proxy fence has made visible. A fence by any thread of the block counts. */
#include "engine/check/checker.h"
#include "engine/interp/shared_matrix.h"

struct async_proxy {
    uint32_t fences; /* how many have run, plus 1 */
    struct proxy_piece {
        uint32_t stored_at; /* the value of `fences` at an ordinary store, or 0 after a copy */
        uint32_t readers;   /* how many reads have not been waited for */
        union shadow_cell store, read; /* the last of each */
    } pieces[MAX_SHARED_BYTES / PIECE_BYTES];
};

void proxy_start_block(struct checker *checker)
{
    proxy_free(checker);
    if (!checker->order || !checker->kernel_checks->reads_through_proxy)
        return;
    checker->proxy = xcalloc(1, sizeof *checker->proxy);
    checker->proxy->fences = 1;
}

void proxy_free(struct checker *checker)
{
    free(checker->proxy);
    checker->proxy = NULL;
}

void proxy_fence(struct checker *checker)
{
    if (checker->proxy)
        checker->proxy->fences++;
}

/* NULL unless the address is in the block's own shared memory, and races are looked for. */
static struct proxy_piece *piece_at(const struct checker *checker, uint64_t address)
{
    uint64_t offset = address - checker->block->special[SPECIAL_SHARED_WINDOW];
    return checker->proxy && offset < MAX_SHARED_BYTES
               ? &checker->proxy->pieces[offset / PIECE_BYTES]
               : NULL;
}

static void report(struct checker *checker, enum finding_kind kind, struct access_origin access,
                   unsigned size, unsigned mode, const char *remark, union shadow_cell earlier)
{
    struct other_thread other = {mode ? "asynchronous read" : "store",
                                 step_of_cell(checker, earlier), checker->grid.block,
                                 earlier.thread};
    if (!report_is_repeat(checker, access.step, kind))
        report_access(checker, kind, access, size, mode, remark, &other);
}

void proxy_note_write(const struct warp_access *access, uint32_t lanes)
{
    struct checker *checker = access->checker;
    enum ir_op op = access->step->insn->op;
    EACH_BIT (lane, lanes) {
        struct access_origin write = {access->step, thread_of(access->warp, lane),
                                      access->addresses[lane]};
        struct proxy_piece *piece = piece_at(checker, write.address);
        if (piece->readers)
            report(checker, FINDING_SHARED_RACE, write, access->size, access->mode,
                   ", which the tensor cores may still be reading", piece->read);
        piece->stored_at = op == OP_COPY || op == OP_TENSOR_COPY ? 0 : checker->proxy->fences;
        piece->store = cell_of(checker, write.step, write.thread, 0);
    }
}

void proxy_check_fenced(struct checker *checker, struct access_origin read, uint32_t size)
{
    for (uint64_t end = read.address + size; read.address < end; read.address += PIECE_BYTES) {
        const struct proxy_piece *piece = piece_at(checker, read.address);
        if (!piece)
            return;
        if (piece->stored_at == checker->proxy->fences)
            report(checker, FINDING_MISSING_FENCE, read, PIECE_BYTES, 0,
                   ", with no fence.proxy.async since an ordinary store", piece->store);
    }
}

struct taint proxy_check_matrix(struct warp *warp, const struct step *step,
                                const struct shared_matrix *matrix)
{
    struct taint whole = {ALL_LANES, 0};
    for (unsigned first = 0, count = shared_matrix_pieces(matrix); first < count;
         first += WARP_SIZE) {
        struct warp_access access;
        begin_access(&access, warp, step);
        uint32_t lanes = ALL_LANES >> (WARP_SIZE - MIN(count - first, (unsigned)WARP_SIZE));
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            access.addresses[lane] = (uintptr_t)shared_matrix_piece(matrix, (first + lane) % count);
        check_access(&access, lanes);
        whole = (struct taint){access.taints[0].lanes == lanes ? whole.lanes : 0,
                               access.taints[0].origin};
    }
    return whole.origin ? whole : (struct taint){0};
}

void proxy_begin_reading(struct checker *checker, const struct step *step, uint32_t thread,
                         const struct shared_matrix *matrix)
{
    for (unsigned i = 0, count = shared_matrix_pieces(matrix); i < count; i++) {
        struct access_origin read = {step, thread, (uintptr_t)shared_matrix_piece(matrix, i)};
        struct proxy_piece *piece = piece_at(checker, read.address);
        proxy_check_fenced(checker, read, PIECE_BYTES);
        if (piece) {
            piece->readers++;
            piece->read = cell_of(checker, step, thread, IN_FLIGHT);
        }
    }
}

/* The matrix counts as read once more now, so a later write must be ordered after this wait. */
void proxy_end_reading(struct warp *warp, const struct step *step,
                       const struct shared_matrix *matrix)
{
    for (unsigned i = 0, count = shared_matrix_pieces(matrix); i < count; i++) {
        struct proxy_piece *piece =
            piece_at(checker_of(warp), (uintptr_t)shared_matrix_piece(matrix, i));
        if (piece)
            piece->readers--;
    }
    proxy_check_matrix(warp, step, matrix);
}
