/* Tests cuFile against the bytes that plain reads and writes of the same file give. */
// build: -lcufile
// run:
// run: --check --streams late
// run: --check=stream -- write_without_waiting
// status: 99
// stderr: cuFileWrite
#include <cufile.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "parts/device_memory.cuh"

#define OK(call) EXPECT_EQ((call).err, CU_FILE_SUCCESS)
#define FAILS(call, code) EXPECT_EQ((call).err, code)

enum { SIZE = 10000, UNTOUCHED = 0xee };

static unsigned char byte_at(size_t offset)
{
    return offset * 7 + offset / 256;
}

static CUfileError_t register_file(CUfileHandle_t *handle, int descriptor)
{
    CUfileDescr_t description = {CU_FILE_HANDLE_TYPE_OPAQUE_FD, {descriptor}};
    return cuFileHandleRegister(handle, &description);
}

/* A registered file that holds SIZE bytes of byte_at(). */
struct File {
    char path[32] = "cufile-XXXXXX";
    int plain = mkstemp(path), descriptor;
    CUfileHandle_t handle = nullptr;

    explicit File(int flags = O_RDWR)
    {
        unsigned char bytes[SIZE];
        for (int i = 0; i < SIZE; i++)
            bytes[i] = byte_at(i);
        EXPECT_EQ(write(plain, bytes, SIZE), SIZE);
        descriptor = open(path, flags);
        if (descriptor < 0) /* tmpfs may lack O_DIRECT */
            descriptor = open(path, flags & ~O_DIRECT);
        OK(register_file(&handle, descriptor));
    }
    ~File()
    {
        cuFileHandleDeregister(handle);
        close(descriptor);
        close(plain);
        unlink(path);
    }
    operator CUfileHandle_t() const
    {
        return handle;
    }
    int at(off_t offset) const
    {
        unsigned char byte;
        return pread(plain, &byte, 1, offset) == 1 ? byte : -1;
    }
};

/* Expects `size` of the file's bytes at `to` in the buffer, and the rest untouched. */
static void expect_read(const void *buffer, int to, int size, int from)
{
    static unsigned char bytes[SIZE];
    copy_bytes(bytes, buffer, SIZE);
    EXPECT_EACH(i, SIZE, bytes[i], i >= to && i < to + size ? byte_at(i - to + from) : UNTOUCHED)
}

TEST(session)
{
    EXPECT(ASK(int, cuFileGetVersion(&out).err) >= 1150);
    EXPECT_EQ(cuFileUseCount(), 0);
    OK(cuFileSetParameterSizeT(CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, 64));
    OK(cuFileSetParameterBool(CUFILE_PARAM_PROPERTIES_ALLOW_COMPAT_MODE, true));
    OK(cuFileSetParameterString(CUFILE_PARAM_LOGGING_LEVEL, "ERROR"));
    char text[16];
    OK(cuFileGetParameterString(CUFILE_PARAM_LOGGING_LEVEL, text, sizeof text));
    EXPECT(strcmp(text, "ERROR") == 0);

    OK(cuFileDriverOpen());
    OK(cuFileDriverOpen());
    EXPECT_EQ(cuFileUseCount(), 2);
    OK(cuFileDriverClose());
    EXPECT_EQ(cuFileUseCount(), 1);
    FAILS(cuFileSetParameterBool(CUFILE_PARAM_PROFILE_NVTX, true), CU_FILE_DRIVER_ALREADY_OPEN);
    EXPECT_EQ(ASK(size_t, cuFileGetParameterSizeT(CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, &out).err),
              64);
    EXPECT(ASK(bool, cuFileGetParameterBool(CUFILE_PARAM_PROPERTIES_ALLOW_COMPAT_MODE, &out).err));

    OK(cuFileDriverSetPollMode(true, 8));
    OK(cuFileDriverSetMaxDirectIOSize(2048));
    OK(cuFileDriverSetMaxCacheSize(65536));
    OK(cuFileDriverSetMaxPinnedMemSize(1 << 20));
    FAILS(cuFileDriverSetMaxDirectIOSize(3), CU_FILE_DRIVER_UNSUPPORTED_LIMIT);
    const auto properties = ASK(CUfileDrvProps_t, cuFileDriverGetProperties(&out).err);
    EXPECT_EQ(properties.nvfs.dcontrolflags, 3);
    EXPECT_EQ(properties.nvfs.poll_thresh_size, 8);
    EXPECT_EQ(properties.nvfs.max_direct_io_size, 2048);
    EXPECT_EQ(properties.max_device_cache_size, 65536);
    EXPECT_EQ(properties.max_device_pinned_mem_size, 1 << 20);
    OK(cuFileDriverSetPollMode(false, 4));
}

TEST(reads_and_writes_in_every_memory)
{
    static char pageable[SIZE];
    const DeviceBuffer device(SIZE);
    void *pinned = ASK(void *, cudaMallocHost(&out, SIZE));
    for (int flags : {O_RDWR, O_RDWR | O_DIRECT})
        for (void *buffer : {device.start, pinned, (void *)pageable}) {
            const File file(flags);
            fill_bytes(buffer, UNTOUCHED, SIZE);
            CUDA_OK(cudaDeviceSynchronize());
            EXPECT_EQ(cuFileRead(file, buffer, 5001, 3, 10), 5001);
            expect_read(buffer, 10, 5001, 3);
            EXPECT_EQ(cuFileRead(file, buffer, 0, 0, 0), 0);
            EXPECT_EQ(cuFileRead(file, buffer, 100, SIZE, 0), 0);

            EXPECT_EQ(cuFileWrite(file, buffer, 50, SIZE - 1, 11), 50);
            EXPECT_EQ(file.at(SIZE - 2), byte_at(SIZE - 2));
            EXPECT_EACH(i, 51, file.at(SIZE - 1 + i), i < 50 ? byte_at(4 + i) : -1)
            EXPECT_EQ(cuFileRead(file, buffer, 100, SIZE, 0), 49);
        }
    CUDA_OK(cudaFreeHost(pinned));
}

TEST(vectors)
{
    typedef ssize_t Call(CUfileHandle_t, const iovec *, size_t, off_t, unsigned);
    Call *read = (Call *)dlsym(RTLD_DEFAULT, "cuFileReadv");
    Call *write = (Call *)dlsym(RTLD_DEFAULT, "cuFileWritev");
    if (!EXPECT(read && write))
        return;
    const File file;
    const DeviceBuffer buffer(SIZE, UNTOUCHED);
    CUDA_OK(cudaDeviceSynchronize());
    const iovec vectors[] = {{(char *)buffer + 5, 10}, {(char *)buffer + 15, 20}};
    EXPECT_EQ(read(file, vectors, 2, 7, 0), 30);
    expect_read(buffer, 5, 30, 7);
    EXPECT_EQ(write(file, vectors, 2, SIZE, 0), 30);
    EXPECT_EACH(i, 30, file.at(SIZE + i), byte_at(7 + i))
}

TEST(mistakes)
{
    const File file(O_RDONLY);
    const DeviceBuffer buffer(SIZE);
    CUDA_OK(cudaDeviceSynchronize());
    CUfileHandle_t other;
    FAILS(register_file(&other, file.descriptor), CU_FILE_HANDLE_ALREADY_REGISTERED);
    FAILS(register_file(&other, -1), CU_FILE_INVALID_VALUE);
    FAILS(cuFileHandleRegister(&other, nullptr), CU_FILE_INVALID_VALUE);
    const int folder = open(".", O_RDONLY), appending = open(file.path, O_WRONLY | O_APPEND);
    FAILS(register_file(&other, folder), CU_FILE_INVALID_FILE_TYPE);
    FAILS(register_file(&other, appending), CU_FILE_INVALID_FILE_OPEN_FLAG);
    close(folder);
    close(appending);

    EXPECT_EQ(cuFileRead(nullptr, buffer, 1, 0, 0), -CU_FILE_INVALID_VALUE);
    EXPECT_EQ(cuFileRead(file, nullptr, 1, 0, 0), -CU_FILE_INVALID_VALUE);
    EXPECT_EQ(cuFileRead(file, buffer, 1, -1, 0), -CU_FILE_INVALID_VALUE);
    EXPECT_EQ(cuFileRead(file, buffer, 1 << 22, 0, 0), -CU_FILE_CUDA_POINTER_RANGE_ERROR);
    errno = 0;
    EXPECT_EQ(cuFileWrite(file, buffer, 1, 0, 0), -1);
    EXPECT_EQ(errno, EBADF);

    FAILS(cuFileBufDeregister(buffer), CU_FILE_MEMORY_NOT_REGISTERED);
    FAILS(cuFileBufRegister(buffer, 1 << 22, 0), CU_FILE_CUDA_POINTER_RANGE_ERROR);
    OK(cuFileBufRegister(buffer, 4096, 0));
    FAILS(cuFileBufRegister(buffer, 4096, 0), CU_FILE_MEMORY_ALREADY_REGISTERED);
    EXPECT_EQ(cuFileRead(file, buffer, 4096, 0, 0), 4096);
    EXPECT_EQ(cuFileRead(file, buffer, 4096, 0, 1), -CU_FILE_INVALID_MAPPING_RANGE);
    OK(cuFileBufDeregister(buffer));
}

TEST(in_a_stream)
{
    const File file;
    const DeviceBuffer buffer(SIZE);
    const cudaStream_t stream = ASK(cudaStream_t, cudaStreamCreate(&out));
    OK(cuFileStreamRegister(stream, 0));
    size_t size = 300;
    off_t from = 0, to = 20, end = SIZE;
    ssize_t read = 0, written = 0;
    CUDA_OK(cudaMemsetAsync(buffer, UNTOUCHED, SIZE, stream));
    CUDA_OK(cudaLaunchHostFunc(
        stream, [](void *from) { *(off_t *)from = 9; }, &from));
    OK(cuFileReadAsync(file, buffer, &size, &from, &to, &read, stream));
    OK(cuFileWriteAsync(file, buffer, &size, &end, &to, &written, stream));
    CUDA_OK(cudaStreamSynchronize(stream));
    EXPECT_EQ(read, 300);
    EXPECT_EQ(written, 300);
    expect_read(buffer, 20, 300, 9);
    EXPECT_EACH(i, 300, file.at(SIZE + i), byte_at(9 + i))
    FAILS(cuFileReadAsync(file, buffer, nullptr, &from, &to, &read, stream), CU_FILE_INVALID_VALUE);
    OK(cuFileStreamDeregister(stream));
    CUDA_OK(cudaStreamDestroy(stream));
}

TEST(batches)
{
    const File file;
    const DeviceBuffer buffer(SIZE, UNTOUCHED);
    CUDA_OK(cudaDeviceSynchronize());
    const auto batch = ASK(CUfileBatchHandle_t, cuFileBatchIOSetUp(&out, 3).err);
    CUfileIOParams_t requests[4];
    for (long i = 0; i < 4; i++)
        requests[i] = {
            CUFILE_BATCH, {{buffer, 100 * i, 1 + 100 * i, 100}}, file, CUFILE_READ, (void *)i};
    OK(cuFileBatchIOSubmit(batch, 3, requests, 0));
    CUfileIOEvents_t events[3];
    unsigned count = 3, cookies = 0;
    OK(cuFileBatchIOGetStatus(batch, 3, &count, events, nullptr));
    EXPECT_EQ(count, 3);
    for (const CUfileIOEvents_t &event : events) {
        EXPECT_EQ(event.status, CUFILE_COMPLETE);
        EXPECT_EQ(event.ret, 100);
        cookies |= 1 << (long)event.cookie;
    }
    EXPECT_EQ(cookies, 7);
    expect_read(buffer, 1, 300, 0);
    FAILS(cuFileBatchIOSubmit(batch, 4, requests, 0), CU_FILE_INTERNAL_ERROR);
    OK(cuFileBatchIOCancel(batch));
    cuFileBatchIODestroy(batch);
    CUfileBatchHandle_t other;
    FAILS(cuFileBatchIOSetUp(&other, 0), CU_FILE_INTERNAL_ERROR);
}

SCENARIO(write_without_waiting)
{
    const File file;
    const DeviceBuffer buffer(SIZE);
    CUDA_OK(cudaMemsetAsync(buffer, 1, SIZE));
    cuFileWrite(file, buffer, SIZE, 0, 0);
    CUDA_OK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
