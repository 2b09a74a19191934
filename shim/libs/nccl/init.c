/* Making communicators. Each is founded on a thread of its own, which lets one thread of the
 * program found several in a group, or go on without waiting. */
#include "base/threads/thread_pool.h"
#include "shim/device/context.h"
#include "shim/face/refusal.h"
#include "shim/libs/nccl/bootstrap.h"
#include "shim/libs/nccl/entry.h"
#include "shim/libs/nccl/group.h"

/* What each rank of a parent tells the others as they regroup. */
struct intention {
    int32_t color, key, old_rank;
    struct card card;
    struct secret secret; /* that of the new rank 0 is used */
};

struct founding {
    struct communicator *comm;
    struct meeting meeting;

    ncclUniqueId id; /* or else the rest */
    struct communicator *parent;
    struct intention *intentions; /* by rank in the parent */
    struct transfer *transfers;
    size_t transfer_count;
};

static ncclResult_t read_config(const ncclConfig_t *config, bool *is_blocking)
{
    static const ncclConfig_t initial = NCCL_CONFIG_INITIALIZER;
    const char *variable = getenv("NCCL_COMM_BLOCKING");
    if (config) {
        REQUIRE(config->magic == initial.magic, "the configuration lacks NCCL_CONFIG_INITIALIZER");
        REQUIRE(config->blocking == initial.blocking || config->blocking == !!config->blocking,
                "%d is not a value for `blocking`", config->blocking);
        *is_blocking = config->blocking;
    }
    if (variable && (*variable == '0' || *variable == '1'))
        *is_blocking = *variable == '1';
    return ncclSuccess;
}

static int by_color_and_key(const void *left, const void *right)
{
    const struct intention *a = left, *b = right;
    if (a->color != b->color)
        return a->color < b->color ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->old_rank - b->old_rank;
}

/* The size stays 0 for a rank that joins nothing. */
static ncclResult_t regroup(struct founding *founding)
{
    struct communicator *parent = founding->parent;
    bool heard_all = true;
    for (size_t i = 0; i < founding->transfer_count; i++)
        heard_all &= mesh_wait(parent->mesh, &founding->transfers[i]);
    if (!heard_all)
        return mesh_error(parent->mesh) ?: ncclRemoteError;

    struct greeting *self = &founding->meeting.self;
    struct intention *all = founding->intentions;
    int color = all[parent->rank].color;
    qsort(all, (size_t)parent->size, sizeof *all, by_color_and_key);
    founding->meeting.cards = xcalloc((size_t)parent->size, sizeof(struct card));
    for (struct intention *each = all; each < all + parent->size; each++) {
        if (each->color != color || color == NCCL_SPLIT_NOCOLOR)
            continue;
        if (self->size == 0)
            self->secret = each->secret;
        if (each->old_rank == parent->rank)
            self->rank = self->size;
        founding->meeting.cards[self->size++] = each->card;
    }
    return ncclSuccess;
}

static ncclResult_t meet(struct founding *founding, struct mesh **mesh)
{
    const struct greeting *self = &founding->meeting.self;
    TRY(founding->parent ? regroup(founding) : meeting_join(&founding->meeting, &founding->id));
    if (!self->size)
        return ncclSuccess;
    int sockets[self->size];
    TRY(meeting_connect(&founding->meeting, sockets));
    founding->comm->rank = self->rank;
    founding->comm->size = self->size;
    return mesh_create(self->rank, self->size, sockets, mesh);
}

static void *found(void *argument)
{
    struct founding *founding = argument;
    struct mesh *mesh = NULL;
    ncclResult_t result = meet(founding, &mesh);
    meeting_end(&founding->meeting);
    if (founding->parent)
        communicator_release(founding->parent);
    communicator_founded(founding->comm, result, mesh);
    communicator_release(founding->comm);
    free(founding->intentions);
    free(founding->transfers);
    free(founding);
    return NULL;
}

static ncclResult_t founding_new(struct device *device, bool is_blocking, ncclComm_t *handle,
                                 struct founding **created)
{
    struct meeting meeting = {0};
    if (!collectives_load())
        return ncclSystemError;
    TRY(meeting_begin(&meeting, device->gpu));
    struct founding *founding = *created = xcalloc(1, sizeof *founding);
    founding->comm = communicator_new(device, is_blocking, handle);
    founding->meeting = meeting;
    founding->meeting.cancelled = &founding->comm->is_closed;
    return ncclSuccess;
}

static ncclResult_t start(struct founding *founding, ncclComm_t *handle)
{
    group_add_founding(founding->comm, handle);
    if (!start_quiet_thread(found, founding, "accel-nccl-init"))
        found(founding);
    return ncclSuccess;
}

/* From a unique id. */

ncclResult_t comm_ncclGetUniqueId(ncclUniqueId *id)
{
    REQUIRE_POINTER(id);
    return rendezvous_host(id);
}

static ncclResult_t join(ncclComm_t *handle, struct device *device, int size, int rank,
                         const ncclUniqueId *id, const ncclConfig_t *config)
{
    struct founding *founding;
    bool is_blocking = true;
    REQUIRE_POINTER(handle);
    *handle = NULL;
    REQUIRE(rank >= 0 && rank < size, "there is no rank %d of %d", rank, size);
    if (size > MAX_RANKS)
        return refuse_work(ncclInvalidUsage, "NCCL with more than %d ranks", MAX_RANKS);
    REQUIRE(id && rendezvous_is_id(id), "the id did not come from ncclGetUniqueId");
    TRY(read_config(config, &is_blocking));
    if (!device)
        TRY_CUDA(device_enter(&device));
    TRY(founding_new(device, is_blocking, handle, &founding));
    founding->id = *id;
    founding->meeting.self.rank = rank;
    founding->meeting.self.size = size;
    return start(founding, handle);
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
    REQUIRE(id_count > 0 && id_count <= size, "%d ids do not suit %d ranks", id_count, size);
    return IN_GROUP(join(handle, NULL, size, rank, ids, config));
}

static ncclResult_t join_all(ncclComm_t *handles, int size, const int *ordinals)
{
    struct device *devices[MAX_DEVICES];
    uint32_t used = 0;
    ncclUniqueId id;
    REQUIRE_POINTER(handles);
    REQUIRE(size > 0, "a communicator cannot have %d ranks", size);
    TRY_CUDA(devices_start());
    for (int rank = 0; rank < size; rank++) {
        struct device *device;
        int ordinal = ordinals ? ordinals[rank] : rank;
        REQUIRE(device_get(ordinal, &device) == STATUS_OK, "there is no device %d", ordinal);
        if (used >> ordinal & 1)
            return reject(ncclInvalidUsage, "two ranks are on device %d", ordinal);
        used |= 1U << ordinal;
        devices[rank] = device;
    }
    TRY(rendezvous_host(&id));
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

/* The transfers are posted here, so that several splits of one parent keep their order. */
static ncclResult_t leave(struct communicator *parent, struct intention own, const int *excluded,
                          int excluded_count, ncclComm_t *handle, const ncclConfig_t *config)
{
    struct founding *founding;
    bool is_blocking = parent->is_blocking;
    *handle = NULL;
    handle = own.color == NCCL_SPLIT_NOCOLOR ? NULL : handle;
    TRY(read_config(config, &is_blocking));
    TRY(secret_create(&own.secret));
    TRY(founding_new(parent->device, is_blocking, handle, &founding));
    communicator_retain(parent);
    founding->parent = parent;
    founding->intentions = xcalloc((size_t)parent->size, sizeof own);
    founding->transfers = xcalloc(2 * (size_t)parent->size, sizeof *founding->transfers);
    own.old_rank = parent->rank;
    own.card = founding->meeting.self.card;
    founding->intentions[parent->rank] = own;

    for (int peer = 0; peer < parent->size; peer++) {
        if (peer == parent->rank)
            continue;
        founding->intentions[peer].color = NCCL_SPLIT_NOCOLOR;
        for (int sends = 0; sends <= 1 && !is_among(peer, excluded, excluded_count); sends++) {
            struct transfer *transfer = &founding->transfers[founding->transfer_count++];
            *transfer = (struct transfer){
                .channel = CHANNEL_REGROUPING,
                .peer = peer,
                .is_send = sends,
                .bytes = &founding->intentions[sends ? parent->rank : peer],
                .size = sizeof own,
                .signature = (uint64_t)excluded_count,
            };
            mesh_post(parent->mesh, transfer);
        }
    }
    return start(founding, handle);
}

static ncclResult_t split(ncclComm_t parent_handle, int color, int key, ncclComm_t *handle,
                          const ncclConfig_t *config)
{
    ENTER(parent, parent_handle);
    REQUIRE_POINTER(handle);
    return leave(parent, (struct intention){.color = color, .key = key}, NULL, 0, handle, config);
}

ncclResult_t comm_ncclCommSplit(ncclComm_t parent, int color, int key, ncclComm_t *handle,
                                ncclConfig_t *config)
{
    return IN_GROUP(split(parent, color, key, handle, config));
}

static ncclResult_t shrink(ncclComm_t parent_handle, const int *excluded, int count,
                           ncclComm_t *handle, const ncclConfig_t *config, int flags)
{
    ENTER(parent, parent_handle);
    REQUIRE_POINTER(handle);
    REQUIRE(excluded && count > 0, "no rank is excluded");
    REQUIRE(only_flags((unsigned)flags, NCCL_SHRINK_ABORT), "%d is not a flag for shrinking",
            flags);
    for (int i = 0; i < count; i++)
        REQUIRE(excluded[i] >= 0 && excluded[i] < parent->size && excluded[i] != parent->rank,
                "rank %d cannot exclude rank %d", parent->rank, excluded[i]);
    if (flags & NCCL_SHRINK_ABORT)
        communicator_revoke(parent);
    return leave(parent, (struct intention){0}, excluded, count, handle, config);
}

ncclResult_t comm_ncclCommShrink(ncclComm_t parent, int *excluded, int count, ncclComm_t *handle,
                                 ncclConfig_t *config, int flags)
{
    return IN_GROUP(shrink(parent, excluded, count, handle, config, flags));
}
