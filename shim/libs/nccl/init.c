/* The entry points that make NCCL communicators, from a unique id or by splitting or shrinking a
 * parent. Each rank is initialised on a thread of its own, so that one thread of the program can
 * initialise several in a group, or go on without waiting. */
#include "base/threads/thread_pool.h"
#include "shim/device/context.h"
#include "shim/device/enter.h"
#include "shim/face/refusal.h"
#include "shim/libs/nccl/bootstrap.h"
#include "shim/libs/nccl/entry.h"
#include "shim/libs/nccl/group.h"

/* What each rank of a parent communicator tells the others in a split or a shrink. */
struct split_info {
    int32_t color, key, old_rank;
    struct nccl_rank_info info;
    struct nccl_secret secret; /* the new communicator uses the secret of its rank 0 */
};

/* The initialisation of one rank. */
struct init_task {
    struct communicator *comm;
    struct nccl_bootstrap bootstrap;

    ncclUniqueId id; /* unused if there is a parent */
    struct communicator *parent;
    struct split_info *split_infos; /* by rank in the parent */
    struct nccl_transfer *transfers;
    size_t transfer_count;
};

static ncclResult_t read_config(const ncclConfig_t *config, bool *is_blocking)
{
    static const ncclConfig_t initial = NCCL_CONFIG_INITIALIZER;
    const char *variable = getenv("NCCL_COMM_BLOCKING");
    if (config) {
        if (config->magic != initial.magic)
            return nccl_reject(ncclInvalidArgument,
                               "the configuration lacks NCCL_CONFIG_INITIALIZER");
        if (config->blocking != initial.blocking && config->blocking != !!config->blocking)
            return nccl_reject(ncclInvalidArgument, "%d is not a value for `blocking`",
                               config->blocking);
        *is_blocking = config->blocking;
    }
    if (variable && (*variable == '0' || *variable == '1'))
        *is_blocking = *variable == '1';
    return ncclSuccess;
}

static int by_color_and_key(const void *left, const void *right)
{
    const struct split_info *a = left, *b = right;
    if (a->color != b->color)
        return a->color < b->color ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->old_rank - b->old_rank;
}

/* Waits for every rank's split_info, and works out this rank's new communicator from them. The size
 * stays 0 for a rank that joins none. */
static ncclResult_t finish_split(struct init_task *task)
{
    struct communicator *parent = task->parent;
    bool received_all = true;
    for (size_t i = 0; i < task->transfer_count; i++)
        received_all &= transport_wait(parent->transport, &task->transfers[i]);
    if (!received_all)
        return transport_error(parent->transport) ?: ncclRemoteError;

    struct nccl_handshake *self = &task->bootstrap.self;
    struct split_info *all = task->split_infos;
    int color = all[parent->rank].color;
    qsort(all, (size_t)parent->size, sizeof *all, by_color_and_key);
    task->bootstrap.ranks = xcalloc((size_t)parent->size, sizeof(struct nccl_rank_info));
    for (struct split_info *each = all; each < all + parent->size; each++) {
        if (each->color != color || color == NCCL_SPLIT_NOCOLOR)
            continue;
        if (self->size == 0)
            self->secret = each->secret;
        if (each->old_rank == parent->rank)
            self->rank = self->size;
        task->bootstrap.ranks[self->size++] = each->info;
    }
    return ncclSuccess;
}

static ncclResult_t connect_ranks(struct init_task *task, struct nccl_transport **transport)
{
    const struct nccl_handshake *self = &task->bootstrap.self;
    TRY(task->parent ? finish_split(task) : bootstrap_join(&task->bootstrap, &task->id));
    if (!self->size)
        return ncclSuccess;
    int sockets[self->size];
    TRY(bootstrap_connect(&task->bootstrap, sockets));
    task->comm->rank = self->rank;
    task->comm->size = self->size;
    return transport_create(self->rank, self->size, sockets, transport);
}

static void *run_init_task(void *argument)
{
    struct init_task *task = argument;
    struct nccl_transport *transport = NULL;
    ncclResult_t result = connect_ranks(task, &transport);
    bootstrap_end(&task->bootstrap);
    if (task->parent)
        communicator_release(task->parent);
    communicator_finish_init(task->comm, result, transport);
    communicator_release(task->comm);
    free(task->split_infos);
    free(task->transfers);
    free(task);
    return NULL;
}

static ncclResult_t init_task_new(struct device *device, bool is_blocking, ncclComm_t *handle,
                                  struct init_task **created)
{
    struct nccl_bootstrap bootstrap = {0};
    TRY(bootstrap_begin(&bootstrap, device->gpu));
    struct init_task *task = *created = xcalloc(1, sizeof *task);
    task->comm = communicator_new(device, is_blocking, handle);
    task->bootstrap = bootstrap;
    task->bootstrap.cancelled = &task->comm->is_closed;
    return ncclSuccess;
}

static ncclResult_t start(struct init_task *task, ncclComm_t *handle)
{
    group_add_init(task->comm, handle);
    if (!start_quiet_thread(run_init_task, task, "accel-nccl-init"))
        run_init_task(task);
    return ncclSuccess;
}

/* From a unique id. */

ncclResult_t comm_ncclGetUniqueId(ncclUniqueId *id)
{
    if (!id)
        return nccl_reject(ncclInvalidArgument, "id is NULL");
    return bootstrap_create_id(id);
}

static ncclResult_t join(ncclComm_t *handle, struct device *device, int size, int rank,
                         const ncclUniqueId *id, const ncclConfig_t *config)
{
    struct init_task *task;
    bool is_blocking = true;
    if (!handle)
        return nccl_reject(ncclInvalidArgument, "handle is NULL");
    *handle = NULL;
    if (rank < 0 || rank >= size)
        return nccl_reject(ncclInvalidArgument, "there is no rank %d of %d", rank, size);
    if (size > MAX_RANKS)
        return refuse_work(ncclInvalidUsage, "NCCL with more than %d ranks", MAX_RANKS);
    if (!id || !bootstrap_is_id(id))
        return nccl_reject(ncclInvalidArgument, "the id did not come from ncclGetUniqueId");
    TRY(read_config(config, &is_blocking));
    if (!device)
        TRY(nccl_result_of(device_enter(&device)));
    TRY(init_task_new(device, is_blocking, handle, &task));
    task->id = *id;
    task->bootstrap.self.rank = rank;
    task->bootstrap.self.size = size;
    return start(task, handle);
}

ncclResult_t comm_ncclCommInitRankConfig(ncclComm_t *handle, int size, ncclUniqueId id, int rank,
                                         ncclConfig_t *config)
{
    return IN_GROUP(join(handle, NULL, size, rank, &id, config));
}

ncclResult_t comm_ncclCommInitRank(ncclComm_t *handle, int size, ncclUniqueId id, int rank)
{
    return comm_ncclCommInitRankConfig(handle, size, id, rank, NULL);
}

/* Every rank has all the ids, so the first is enough. */
ncclResult_t comm_ncclCommInitRankScalable(ncclComm_t *handle, int size, int rank, int id_count,
                                           ncclUniqueId *ids, ncclConfig_t *config)
{
    if (id_count <= 0 || id_count > size)
        return nccl_reject(ncclInvalidArgument, "%d ids do not suit %d ranks", id_count, size);
    return IN_GROUP(join(handle, NULL, size, rank, ids, config));
}

static ncclResult_t join_all(ncclComm_t *handles, int size, const int *ordinals)
{
    struct device *devices[MAX_DEVICES];
    uint32_t used = 0;
    ncclUniqueId id;
    if (!handles)
        return nccl_reject(ncclInvalidArgument, "handles is NULL");
    if (size <= 0)
        return nccl_reject(ncclInvalidArgument, "a communicator cannot have %d ranks", size);
    TRY(nccl_result_of(devices_start()));
    for (int rank = 0; rank < size; rank++) {
        struct device *device;
        int ordinal = ordinals ? ordinals[rank] : rank;
        if (device_get(ordinal, &device) != STATUS_OK)
            return nccl_reject(ncclInvalidArgument, "there is no device %d", ordinal);
        if (used >> ordinal & 1)
            return nccl_reject(ncclInvalidUsage, "two ranks are on device %d", ordinal);
        used |= 1U << ordinal;
        devices[rank] = device;
    }
    TRY(bootstrap_create_id(&id));
    for (int rank = 0; rank < size; rank++) {
        context_use_implicitly(devices[rank]);
        TRY(join(&handles[rank], devices[rank], size, rank, &id, NULL));
    }
    return ncclSuccess;
}

ncclResult_t comm_ncclCommInitAll(ncclComm_t *handles, int size, const int *ordinals)
{
    return IN_GROUP(join_all(handles, size, ordinals));
}

/* From a parent. */

static bool is_among(int rank, const int *ranks, int count)
{
    for (int i = 0; i < count; i++)
        if (ranks[i] == rank)
            return true;
    return false;
}

/* Sends `own` to the parent's other ranks. The transfers start on the caller's thread, so that
 * several splits of one parent keep their order. */
static ncclResult_t start_split(struct communicator *parent, struct split_info own,
                                const int *excluded, int excluded_count, ncclComm_t *handle,
                                const ncclConfig_t *config)
{
    struct init_task *task;
    bool is_blocking = parent->is_blocking;
    *handle = NULL;
    handle = own.color == NCCL_SPLIT_NOCOLOR ? NULL : handle;
    TRY(read_config(config, &is_blocking));
    TRY(secret_create(&own.secret));
    TRY(init_task_new(parent->device, is_blocking, handle, &task));
    communicator_retain(parent);
    task->parent = parent;
    task->split_infos = xcalloc((size_t)parent->size, sizeof own);
    task->transfers = xcalloc(2 * (size_t)parent->size, sizeof *task->transfers);
    own.old_rank = parent->rank;
    own.info = task->bootstrap.self.info;
    task->split_infos[parent->rank] = own;

    for (int peer = 0; peer < parent->size; peer++) {
        if (peer == parent->rank)
            continue;
        task->split_infos[peer].color = NCCL_SPLIT_NOCOLOR;
        for (int sends = 0; sends <= 1 && !is_among(peer, excluded, excluded_count); sends++) {
            struct nccl_transfer *transfer = &task->transfers[task->transfer_count++];
            *transfer = (struct nccl_transfer){
                .channel = CHANNEL_SPLIT,
                .peer = peer,
                .is_send = sends,
                .bytes = &task->split_infos[sends ? parent->rank : peer],
                .size = sizeof own,
                .signature = (uint64_t)excluded_count,
            };
            transport_start(parent->transport, transfer);
        }
    }
    return start(task, handle);
}

static ncclResult_t split(ncclComm_t parent_handle, int color, int key, ncclComm_t *handle,
                          const ncclConfig_t *config)
{
    SCOPED_COMMUNICATOR parent = NULL;
    TRY(communicator_enter(parent_handle, &parent));
    if (!handle)
        return nccl_reject(ncclInvalidArgument, "handle is NULL");
    return start_split(parent, (struct split_info){.color = color, .key = key}, NULL, 0, handle,
                       config);
}

ncclResult_t comm_ncclCommSplit(ncclComm_t parent, int color, int key, ncclComm_t *handle,
                                ncclConfig_t *config)
{
    return IN_GROUP(split(parent, color, key, handle, config));
}

static ncclResult_t shrink(ncclComm_t parent_handle, const int *excluded, int count,
                           ncclComm_t *handle, const ncclConfig_t *config, int flags)
{
    SCOPED_COMMUNICATOR parent = NULL;
    TRY(communicator_enter(parent_handle, &parent));
    if (!handle)
        return nccl_reject(ncclInvalidArgument, "handle is NULL");
    if (!excluded || count <= 0)
        return nccl_reject(ncclInvalidArgument, "no rank is excluded");
    if (!only_flags((unsigned)flags, NCCL_SHRINK_ABORT))
        return nccl_reject(ncclInvalidArgument, "%d is not a flag for shrinking", flags);
    for (int i = 0; i < count; i++)
        if (excluded[i] < 0 || excluded[i] >= parent->size || excluded[i] == parent->rank)
            return nccl_reject(ncclInvalidArgument, "rank %d cannot exclude rank %d", parent->rank,
                               excluded[i]);
    if (flags & NCCL_SHRINK_ABORT)
        communicator_revoke(parent);
    return start_split(parent, (struct split_info){0}, excluded, count, handle, config);
}

ncclResult_t comm_ncclCommShrink(ncclComm_t parent, int *excluded, int count, ncclComm_t *handle,
                                 ncclConfig_t *config, int flags)
{
    return IN_GROUP(shrink(parent, excluded, count, handle, config, flags));
}
