/* Registers files, buffers and streams. Nothing is pinned: the registrations serve to find the
 * mistakes that cuFile finds. */
#include "shim/libs/cufile/registry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/vec.h"
#include "shim/device/memory/memory.h"
#include "shim/device/stream/stream.h"
#include "shim/face/require.h"
#include "shim/libs/cufile/session.h"
#include "shim/libs/framework/libcall.h"

struct registration {
    enum kind { KIND_FILE, KIND_BUFFER, KIND_STREAM } kind;
    uintptr_t key;  /* a file's handle, a buffer's address or a stream's handle */
    uint64_t value; /* a file's descriptor, a buffer's size or a stream's flags */
    int reopened;   /* for a file that was opened with O_DIRECT, our descriptor without; else -1 */
};

static struct mutex lock = MUTEX(LOCK_LEAF);
static VEC(struct registration) registrations;
static uintptr_t last_handle;

static struct registration *find(enum kind kind, const void *key)
{
    VEC_EACH (item, &registrations)
        if (item->kind == kind && item->key == (uintptr_t)key)
            return item;
    return NULL;
}

static uint64_t value_of(enum kind kind, const void *key)
{
    HOLD(&lock);
    const struct registration *item = find(kind, key);
    return item ? item->value : 0;
}

static bool add(enum kind kind, const void *key, uint64_t value)
{
    HOLD(&lock);
    return !find(kind, key) &&
           VEC_PUSH(&registrations, (struct registration){kind, (uintptr_t)key, value, -1});
}

static void release(const struct registration *item)
{
    if (item->reopened >= 0)
        close(item->reopened);
}

static bool drop(enum kind kind, const void *key)
{
    HOLD(&lock);
    struct registration *item = find(kind, key);
    if (item) {
        release(item);
        *item = VEC_POP(&registrations);
    }
    return item;
}

void registry_clear(void)
{
    HOLD(&lock);
    VEC_EACH (item, &registrations)
        release(item);
    VEC_FREE(&registrations);
}

/* Files. */

/* O_DIRECT would reject a request that is not aligned, which cuFile serves. */
static CUfileOpError add_file(int descriptor, int flags, CUfileHandle_t *handle)
{
    HOLD(&lock);
    VEC_EACH (item, &registrations)
        REQUIRE_OR(CU_FILE_HANDLE_ALREADY_REGISTERED,
                   item->kind != KIND_FILE || item->value != (uint64_t)descriptor);
    int reopened = -1;
    if (flags & O_DIRECT) {
        SCOPED_TEXT path = text_format("/proc/self/fd/%d", descriptor);
        reopened = open(path, (flags & (O_ACCMODE | O_SYNC)) | O_CLOEXEC);
        REQUIRE_OR(CU_FILE_GETNEWFD_FAILED, reopened >= 0);
    }
    VEC_PUSH(&registrations, (struct registration){KIND_FILE, ++last_handle, descriptor, reopened});
    *handle = (CUfileHandle_t)last_handle;
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileHandleRegister(CUfileHandle_t *handle, CUfileDescr_t *description)
{
    REQUIRE(handle && description);
    session_open_implicitly();
    if (description->type == CU_FILE_HANDLE_TYPE_USERSPACE_FS)
        return refuse_work(CU_FILE_IO_NOT_SUPPORTED, "cuFile on a file system in user space");
    REQUIRE(description->type == CU_FILE_HANDLE_TYPE_OPAQUE_FD);

    int descriptor = description->handle.fd, flags = fcntl(descriptor, F_GETFL);
    struct stat status;
    REQUIRE(flags >= 0 && fstat(descriptor, &status) == 0);
    REQUIRE_OR(CU_FILE_INVALID_FILE_TYPE, S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
    REQUIRE_OR(CU_FILE_INVALID_FILE_OPEN_FLAG, !(flags & (O_APPEND | O_NONBLOCK)));
    return add_file(descriptor, flags, handle);
}

void file_cuFileHandleDeregister(CUfileHandle_t handle)
{
    drop(KIND_FILE, handle);
}

int registry_descriptor(CUfileHandle_t handle)
{
    HOLD(&lock);
    const struct registration *item = find(KIND_FILE, handle);
    return !item ? -1 : item->reopened >= 0 ? item->reopened : (int)item->value;
}

/* Buffers. */

CUfileOpError file_cuFileBufRegister(const void *base, size_t size, int flags)
{
    REQUIRE(base && size &&
            only_flags(flags, CU_FILE_RDMA_REGISTER | CU_FILE_RDMA_RELAXED_ORDERING));
    session_open_implicitly();
    struct allocation allocation;
    REQUIRE_OR(CU_FILE_CUDA_POINTER_RANGE_ERROR,
               memory_locate(base, size, &allocation) != PLACE_INVALID);
    REQUIRE_OR(CU_FILE_MEMORY_ALREADY_REGISTERED, add(KIND_BUFFER, base, size));
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileBufDeregister(const void *base)
{
    REQUIRE(base);
    REQUIRE_OR(CU_FILE_MEMORY_NOT_REGISTERED, drop(KIND_BUFFER, base));
    return CU_FILE_SUCCESS;
}

size_t registry_buffer_size(const void *base)
{
    return value_of(KIND_BUFFER, base);
}

/* Streams. */

CUfileOpError file_cuFileStreamRegister(CUstream stream, unsigned flags)
{
    struct stream *found;
    REQUIRE(stream_enter(stream, &found) == STATUS_OK);
    REQUIRE(only_flags(flags, CU_FILE_STREAM_FIXED_BUF_OFFSET | CU_FILE_STREAM_FIXED_FILE_OFFSET |
                                  CU_FILE_STREAM_FIXED_FILE_SIZE |
                                  CU_FILE_STREAM_PAGE_ALIGNED_INPUTS));
    session_open_implicitly();
    drop(KIND_STREAM, stream);
    add(KIND_STREAM, stream, flags);
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileStreamDeregister(CUstream stream)
{
    REQUIRE(drop(KIND_STREAM, stream));
    return CU_FILE_SUCCESS;
}

unsigned registry_stream_flags(CUstream stream)
{
    return value_of(KIND_STREAM, stream);
}
