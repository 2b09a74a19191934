/* cuFile's reads and writes, on pread() and pwrite(). */
#include "shim/libs/cufile/transfer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "shim/device/memory/memory.h"
#include "shim/device/stream/stream.h"
#include "shim/face/require.h"
#include "shim/libs/cufile/registry.h"
#include "shim/libs/framework/libcall.h"

static void *start_of(const struct transfer *transfer)
{
    return (char *)transfer->base + transfer->buffer_offset;
}

static CUfileOpError check(const struct transfer *transfer)
{
    REQUIRE(transfer->file && transfer->base && transfer->file_offset >= 0 &&
            transfer->buffer_offset >= 0 && (ssize_t)transfer->size >= 0);
    REQUIRE_OR(CU_FILE_HANDLE_NOT_REGISTERED, registry_descriptor(transfer->file) >= 0);
    size_t registered = registry_buffer_size(transfer->base);
    REQUIRE_OR(CU_FILE_INVALID_MAPPING_RANGE,
               !registered || range_fits(transfer->buffer_offset, transfer->size, registered));
    struct allocation allocation;
    REQUIRE_OR(CU_FILE_CUDA_POINTER_RANGE_ERROR,
               !transfer->size ||
                   memory_locate(start_of(transfer), transfer->size, &allocation) != PLACE_INVALID);
    return CU_FILE_SUCCESS;
}

/* Returns the address to use. Unlike the other libraries, cuFile takes pageable memory too. Only a
 * running routine may pass anything else. */
static void *reach(void *start, size_t size, bool writes)
{
    struct allocation allocation;
    if (!size || memory_locate(start, size, &allocation) == PLACE_PAGEABLE)
        return start;
    return writes ? routine_writes(start, size) : (void *)routine_reads(start, size);
}

/* A read stops at the end of the file, and the bytes beyond that must not count as written. */
static size_t size_to_read(int descriptor, const struct transfer *transfer)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return transfer->size;
    return MIN(transfer->size, (size_t)MAX(status.st_size - transfer->file_offset, 0));
}

static ssize_t move_bytes(const struct transfer *transfer)
{
    int descriptor = registry_descriptor(transfer->file);
    bool reads = transfer->direction == CUFILE_READ;
    size_t size = reads ? size_to_read(descriptor, transfer) : transfer->size;
    char *bytes = reach(start_of(transfer), size, reads);
    size_t done = 0;
    while (done < size) {
        size_t left = size - done;
        off_t at = transfer->file_offset + (off_t)done;
        ssize_t count = TEMP_FAILURE_RETRY(reads ? pread(descriptor, bytes + done, left, at)
                                                 : pwrite(descriptor, bytes + done, left, at));
        if (count < 0)
            return -1;
        if (count == 0)
            break;
        done += count;
    }
    return (ssize_t)done;
}

/* Synchronous calls. */

struct waited_transfer {
    struct transfer transfer;
    struct outcome {
        ssize_t result;
        int error_number;
    } * outcome;
};

static void run_waited(const void *arguments)
{
    const struct waited_transfer *waited = arguments;
    waited->outcome->result = move_bytes(&waited->transfer);
    waited->outcome->error_number = errno;
}

/* A stream of its own orders the transfer after no other work, so that a program which forgets to
 * wait for a kernel is found out. */
static struct outcome run_on_device(const char *name, const struct transfer *transfer,
                                    const struct device *device)
{
    KEEP_ERRNO;
    struct outcome outcome = {.result = -CU_FILE_CUDA_DRIVER_ERROR};
    void *stream;
    if (stream_create(context_in_use(device), true, 0, &stream) != STATUS_OK)
        return outcome;
    struct libcall call = libcall_begin(&face_codes, name);
    call.stream = stream;
    call.waits = true;
    const struct waited_transfer waited = {*transfer, &outcome};
    libcall_submit(&call, run_waited, &waited, sizeof waited);
    stream_destroy(stream);
    return outcome;
}

ssize_t transfer_now(const char *name, const struct transfer *transfer)
{
    CUfileOpError error = check(transfer);
    if (error || !transfer->size)
        return -(ssize_t)error;
    struct allocation allocation;
    if (memory_locate(start_of(transfer), transfer->size, &allocation) == PLACE_PAGEABLE)
        return move_bytes(transfer);
    struct outcome outcome = run_on_device(name, transfer, allocation.device);
    if (outcome.result == -1)
        errno = outcome.error_number;
    return outcome.result;
}

ssize_t file_cuFileRead(CUfileHandle_t file, void *base, size_t size, off_t file_offset,
                        off_t buffer_offset)
{
    const struct transfer transfer = {CUFILE_READ, file, base, size, file_offset, buffer_offset};
    return transfer_now("cuFileRead", &transfer);
}

ssize_t file_cuFileWrite(CUfileHandle_t file, const void *base, size_t size, off_t file_offset,
                         off_t buffer_offset)
{
    const struct transfer transfer = {CUFILE_WRITE, file, base, size, file_offset, buffer_offset};
    return transfer_now("cuFileWrite", &transfer);
}

static ssize_t transfer_vectors(const char *name, struct transfer next, const struct iovec *vectors,
                                size_t count)
{
    REQUIRE_OR(-CU_FILE_INVALID_VALUE, vectors || !count);
    ssize_t total = 0;
    for (size_t i = 0; i < count; i++) {
        next.base = vectors[i].iov_base;
        next.size = vectors[i].iov_len;
        ssize_t moved = transfer_now(name, &next);
        if (moved < 0)
            return moved;
        total += moved;
        next.file_offset += moved;
    }
    return total;
}

ssize_t file_cuFileReadv(CUfileHandle_t file, const struct iovec *vectors, size_t count,
                         off_t file_offset, UNUSED unsigned flags)
{
    const struct transfer first = {CUFILE_READ, file, .file_offset = file_offset};
    return transfer_vectors("cuFileReadv", first, vectors, count);
}

ssize_t file_cuFileWritev(CUfileHandle_t file, const struct iovec *vectors, size_t count,
                          off_t file_offset, UNUSED unsigned flags)
{
    const struct transfer first = {CUFILE_WRITE, file, .file_offset = file_offset};
    return transfer_vectors("cuFileWritev", first, vectors, count);
}

/* Calls that are ordered in a stream. */

/* The size and the offsets are read when the transfer's turn comes, unless the stream was
 * registered as having them fixed. */
struct queued_transfer {
    struct transfer transfer;
    size_t *size;
    off_t *file_offset, *buffer_offset;
    ssize_t *result;
    unsigned fixed;
};

static void run_queued(const void *arguments)
{
    const struct queued_transfer *queued = arguments;
    struct transfer transfer = queued->transfer;
    if (!(queued->fixed & CU_FILE_STREAM_FIXED_FILE_SIZE))
        transfer.size = *(size_t *)reach(queued->size, sizeof(size_t), false);
    if (!(queued->fixed & CU_FILE_STREAM_FIXED_FILE_OFFSET))
        transfer.file_offset = *(off_t *)reach(queued->file_offset, sizeof(off_t), false);
    if (!(queued->fixed & CU_FILE_STREAM_FIXED_BUF_OFFSET))
        transfer.buffer_offset = *(off_t *)reach(queued->buffer_offset, sizeof(off_t), false);
    ssize_t *result = reach(queued->result, sizeof *result, true);
    CUfileOpError error = check(&transfer);
    *result = error ? -(ssize_t)error : move_bytes(&transfer);
}

static CUfileOpError enqueue(const char *name, struct queued_transfer queued, CUstream stream)
{
    REQUIRE(queued.transfer.file && queued.transfer.base && queued.size && queued.file_offset &&
            queued.buffer_offset && queued.result);
    REQUIRE_OR(CU_FILE_HANDLE_NOT_REGISTERED, registry_descriptor(queued.transfer.file) >= 0);
    queued.fixed = registry_stream_flags(stream);
    if (queued.fixed & CU_FILE_STREAM_FIXED_FILE_SIZE)
        queued.transfer.size = *queued.size;
    if (queued.fixed & CU_FILE_STREAM_FIXED_FILE_OFFSET)
        queued.transfer.file_offset = *queued.file_offset;
    if (queued.fixed & CU_FILE_STREAM_FIXED_BUF_OFFSET)
        queued.transfer.buffer_offset = *queued.buffer_offset;
    struct libcall call = libcall_begin(&face_codes, name);
    call.stream = stream;
    return libcall_submit(&call, run_queued, &queued, sizeof queued);
}

CUfileOpError file_cuFileReadAsync(CUfileHandle_t file, void *base, size_t *size,
                                   off_t *file_offset, off_t *buffer_offset, ssize_t *result,
                                   CUstream stream)
{
    const struct queued_transfer queued = {
        {CUFILE_READ, file, .base = base}, size, file_offset, buffer_offset, .result = result};
    return enqueue("cuFileReadAsync", queued, stream);
}

CUfileOpError file_cuFileWriteAsync(CUfileHandle_t file, void *base, size_t *size,
                                    off_t *file_offset, off_t *buffer_offset, ssize_t *result,
                                    CUstream stream)
{
    const struct queued_transfer queued = {
        {CUFILE_WRITE, file, .base = base}, size, file_offset, buffer_offset, .result = result};
    return enqueue("cuFileWriteAsync", queued, stream);
}
