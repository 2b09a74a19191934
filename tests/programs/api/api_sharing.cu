/* Tests virtual memory management, and the sharing of memory and events between processes. */
// build: -L$BUILD_DIR/interpose -lcuda
// run: --memory 256M
// run: -- pointers_between_processes
// run: -- descriptors_between_processes
// run: -- pools_between_processes
// run: -- foreign_memory_is_refused
// status: 99
// stderr: memory of a graphics API is not supported
// run: -- a_kernel_cannot_write_to_a_read_only_mapping
// stderr: illegal
#include "../kernels.cuh"
#include "parts/driver.cuh"

#include <initializer_list>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void add(int *values, int amount)
{
    atomicAdd(&values[threadIdx.x], amount);
}

static int value_at(const void *pointer)
{
    int value = -1;
    CUDA_OK(cudaMemcpy(&value, pointer, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static size_t free_bytes()
{
    size_t bytes, total;
    CUDA_OK(cudaMemGetInfo(&bytes, &total));
    return bytes;
}

constexpr CUmemLocation DEVICE = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr auto DESCRIPTOR = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

/* A reserved range of addresses that is four allocation granules long. */
struct Reservation {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, DEVICE};
    size_t granule;
    CUdeviceptr start;

    Reservation()
    {
        CUDA_OK(cudaFree(nullptr));
        CU_OK(
            cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
        CU_OK(cuMemAddressReserve(&start, 4 * granule, 16 * granule, 0, 0));
        EXPECT_EQ(start % (16 * granule), 0u);
    }
    int *at(int index) const
    {
        return (int *)(start + index * granule);
    }
    CUmemGenericAllocationHandle create(int granules = 1) const
    {
        CUmemGenericAllocationHandle handle = 0;
        CU_OK(cuMemCreate(&handle, granules * granule, &properties, 0));
        return handle;
    }
    CUresult map(int index, CUmemGenericAllocationHandle handle, int granules = 1) const
    {
        return cuMemMap(start + index * granule, granules * granule, 0, handle, 0);
    }
    CUresult allow(int granules, CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) const
    {
        CUmemAccessDesc grant = {DEVICE, flags};
        return cuMemSetAccess(start, granules * granule, &grant, 1);
    }
};

TEST(mappings_join_up_and_may_alias)
{
    Reservation r;
    size_t before = free_bytes();
    auto first = r.create(), second = r.create();
    EXPECT_EQ(free_bytes(), before - 2 * r.granule);
    CU_OK(r.map(0, first));
    CU_OK(r.map(1, second));
    CU_OK(r.map(2, first));
    CU_OK(cuMemRelease(first));
    CU_OK(r.allow(3));

    CUDA_OK(cudaMemset(r.at(0), 0, 2 * r.granule));
    add<<<1, 2>>>(r.at(2) - 1, 9);
    EXPECT_EQ(value_at(r.at(2) - 1), 9);
    EXPECT_EQ(value_at(r.at(0)), 9);
    EXPECT_EQ(cudaMemset(r.at(2), 0, r.granule + 1), cudaErrorInvalidValue);
    EXPECT_EQ(cudaFree(r.at(0)), cudaErrorInvalidValue);

    CUmemGenericAllocationHandle retained;
    CUmemAllocationProp properties;
    CU_OK(cuMemRetainAllocationHandle(&retained, r.at(2) + 5));
    EXPECT_EQ(retained, first);
    CU_OK(cuMemGetAllocationPropertiesFromHandle(&properties, retained));
    EXPECT(properties.location.type == DEVICE.type && !properties.requestedHandleTypes);
    CU_OK(cuMemRelease(retained));

    CU_OK(cuMemUnmap(r.start, 3 * r.granule));
    EXPECT_EQ(free_bytes(), before - r.granule);
    CU_OK(r.map(0, second));
    CU_OK(r.allow(1));
    EXPECT_EQ(value_at(r.at(1) - 1), 9);
    CU_OK(cuMemUnmap(r.start, r.granule));
    CU_OK(cuMemRelease(second));
    CU_OK(cuMemAddressFree(r.start, 4 * r.granule));
    EXPECT_EQ(free_bytes(), before);
    cudaGetLastError();
}

TEST(copies_keep_to_the_access_granted)
{
    Reservation r;
    int value = 0;
    unsigned long long access = 99;
    CU_OK(r.map(0, r.create()));
    CU_OK(cuMemGetAccess(&access, &DEVICE, r.start));
    EXPECT_EQ(access, 0u);
    EXPECT(cudaMemcpy(&value, r.at(0), 4, cudaMemcpyDefault) != cudaSuccess);

    CU_OK(r.allow(1));
    CUDA_OK(cudaMemset(r.at(0), 1, 4));
    CU_OK(r.allow(1, CU_MEM_ACCESS_FLAGS_PROT_READ));
    CU_OK(cuMemGetAccess(&access, &DEVICE, r.start + 4));
    EXPECT_EQ(access, (unsigned)CU_MEM_ACCESS_FLAGS_PROT_READ);
    EXPECT(cudaMemcpy(r.at(0), &value, 4, cudaMemcpyDefault) != cudaSuccess);
    EXPECT_EQ(value_at(r.at(0)), 0x01010101);
    cudaGetLastError();
}

TEST(misuse_of_virtual_memory_is_refused)
{
    constexpr CUresult INVALID = CUDA_ERROR_INVALID_VALUE;
    Reservation r;
    CUdeviceptr start;
    CUmemGenericAllocationHandle handle = r.create(2), other;
    unsigned long long access;
    int fd;
    EXPECT_EQ(cuMemAddressReserve(&start, 100, 0, 0, 0), INVALID);
    EXPECT_EQ(cuMemAddressReserve(&start, r.granule, 3, 0, 0), INVALID);
    EXPECT_EQ(cuMemCreate(&other, r.granule / 2, &r.properties, 0), INVALID);
    EXPECT_EQ(cuMemCreate(&other, r.granule << 20, &r.properties, 0), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_EQ(cuMemExportToShareableHandle(&fd, handle, DESCRIPTOR, 0), INVALID);
    EXPECT(cuMemImportFromShareableHandle(&other, (void *)STDOUT_FILENO, DESCRIPTOR));
    EXPECT_EQ(r.map(3, handle, 2), INVALID);
    EXPECT_EQ(r.map(0, handle, 3), INVALID);
    CU_OK(r.map(0, handle, 2));
    EXPECT_EQ(r.map(1, handle, 2), INVALID);
    EXPECT_EQ(r.allow(3), INVALID);
    EXPECT_EQ(cuMemGetAccess(&access, &DEVICE, r.start + 2 * r.granule), INVALID);
    EXPECT_EQ(cuMemRetainAllocationHandle(&other, r.at(2)), INVALID);
    EXPECT_EQ(cuMemUnmap(r.start, r.granule), INVALID);
    EXPECT_EQ(cuMemAddressFree(r.start, r.granule), INVALID);
    r.properties.location.id = 99;
    EXPECT_EQ(cuMemCreate(&other, r.granule, &r.properties, 0), CUDA_ERROR_INVALID_DEVICE);
}

SCENARIO(a_kernel_cannot_write_to_a_read_only_mapping)
{
    Reservation r;
    CU_OK(r.map(0, r.create()));
    CU_OK(r.allow(1, CU_MEM_ACCESS_FLAGS_PROT_READ));
    add<<<1, 1>>>(r.at(0), 1);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

TEST(only_device_memory_and_events_made_for_it_are_exported)
{
    cudaIpcMemHandle_t memory = {};
    cudaIpcEventHandle_t ticket = {};
    cudaEvent_t event;
    void *pointer;
    Managed<int> managed(1);
    CUDA_OK(cudaEventCreate(&event));
    EXPECT(cudaIpcGetEventHandle(&ticket, event) != cudaSuccess);
    EXPECT(cudaIpcOpenEventHandle(&event, ticket) != cudaSuccess);
    EXPECT(cudaIpcOpenMemHandle(&pointer, memory, cudaIpcMemLazyEnablePeerAccess) != cudaSuccess);
    EXPECT_EQ(cudaIpcGetMemHandle(&memory, managed), cudaErrorInvalidValue);
    EXPECT_EQ(cudaIpcGetMemHandle(&memory, &pointer), cudaErrorInvalidValue);

    CUDA_OK(cudaMalloc(&pointer, 4));
    CUDA_OK(cudaIpcGetMemHandle(&memory, pointer));
    EXPECT_EQ(cudaIpcOpenMemHandle(&pointer, memory, cudaIpcMemLazyEnablePeerAccess),
              cudaErrorDeviceUninitialized);
    EXPECT_EQ(cudaIpcCloseMemHandle(pointer), cudaErrorInvalidValue);
    cudaGetLastError();
}

/* A process, forked before CUDA is used, that is sent one message and perhaps a descriptor. */
template <typename Message> struct Child {
    int ends[2];
    pid_t pid;
    Message message;
    iovec part = {&message, sizeof message};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr header = {nullptr, 0, &part, 1, control, sizeof control, 0};

    explicit Child(void (*body)(const Message &, int fd))
    {
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
        if ((pid = fork()))
            return;
        close(ends[0]);
        if (EXPECT_EQ(recvmsg(ends[1], &header, MSG_WAITALL), (ssize_t)sizeof message))
            body(message, *(int *)CMSG_DATA((cmsghdr *)control));
        exit(TestCase::failures);
    }
    void run(int fd = STDOUT_FILENO)
    {
        *(cmsghdr *)control = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA((cmsghdr *)control), &fd, sizeof fd);
        int status = -1;
        EXPECT_EQ(sendmsg(ends[0], &header, 0), (ssize_t)sizeof message);
        waitpid(pid, &status, 0);
        EXPECT_EQ(status, 0);
    }
};

struct Tickets {
    cudaIpcMemHandle_t small;
    CUipcMemHandle large;
    cudaIpcEventHandle_t event;
    CUipcEventHandle same_event;
};

/* A whole number of granules, so that an allocation whose start is staggered ends just past
 * them. */
constexpr size_t LARGE = 4 << 20;

static void use_tickets(const Tickets &tickets, int)
{
    int *small, *again;
    CUdeviceptr large;
    cudaEvent_t event, same_event;
    CUDA_OK(cudaIpcOpenMemHandle((void **)&small, tickets.small, cudaIpcMemLazyEnablePeerAccess));
    CUDA_OK(cudaIpcOpenMemHandle((void **)&again, tickets.small, cudaIpcMemLazyEnablePeerAccess));
    CU_OK(cuIpcOpenMemHandle(&large, tickets.large, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    CUDA_OK(cudaIpcOpenEventHandle(&event, tickets.event));
    CU_OK(cuIpcOpenEventHandle(&same_event, tickets.same_event));
    EXPECT(again == small);
    CUDA_OK(cudaIpcCloseMemHandle(again));

    CUDA_OK(cudaStreamWaitEvent(nullptr, event));
    EXPECT_EQ(value_at(small), 3);
    add<<<1, 1>>>(small, 10);
    add<<<1, 1>>>((int *)(large + LARGE) - 1, 20);
    CUDA_OK(cudaEventRecord(same_event));
    FINISH();
    CUDA_OK(cudaIpcCloseMemHandle(small));
    CU_OK(cuIpcCloseMemHandle(large));
    EXPECT_EQ(cuIpcCloseMemHandle(large), CUDA_ERROR_INVALID_VALUE);
}

SCENARIO(pointers_between_processes)
{
    Child<Tickets> child(use_tickets);
    int *neighbour, *small, *large;
    cudaEvent_t event;
    CUDA_OK(cudaMalloc(&neighbour, 4));
    CUDA_OK(cudaMalloc(&small, 4));
    CUDA_OK(cudaMalloc(&large, LARGE));
    CUDA_OK(cudaFree(large));
    CUDA_OK(cudaMalloc(&large, LARGE));
    CUDA_OK(cudaMemset(neighbour, 1, 4));
    CUDA_OK(cudaMemset(small, 0, 4));
    CUDA_OK(cudaMemset(large, 2, LARGE));
    CUDA_OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    CUDA_OK(cudaIpcGetMemHandle(&child.message.small, small));
    CU_OK(cuIpcGetMemHandle(&child.message.large, (CUdeviceptr)large));
    CUDA_OK(cudaIpcGetEventHandle(&child.message.event, event));
    CU_OK(cuIpcGetEventHandle(&child.message.same_event, event));
    add<<<1, 1>>>(small, 3);
    CUDA_OK(cudaEventRecord(event));

    child.run();
    CUDA_OK(cudaEventSynchronize(event));
    EXPECT_EQ(value_at(small), 13);
    EXPECT_EQ(value_at(large + LARGE / 4 - 1), 0x02020202 + 20);
    EXPECT_EQ(value_at(neighbour), 0x01010101);

    cudaIpcMemHandle_t next;
    CUDA_OK(cudaFree(small));
    CUDA_OK(cudaMalloc(&small, 4));
    CUDA_OK(cudaIpcGetMemHandle(&next, small));
    EXPECT(memcmp(&next, &child.message.small, sizeof next) != 0);
}

static void use_descriptor(const int &amount, int fd)
{
    Reservation r;
    CUmemGenericAllocationHandle handle;
    CU_OK(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)fd, DESCRIPTOR));
    close(fd);
    CU_OK(r.map(0, handle));
    CU_OK(r.allow(1));
    add<<<1, 1>>>(r.at(0), amount);
    FINISH();
}

SCENARIO(descriptors_between_processes)
{
    Child<int> child(use_descriptor);
    Reservation r;
    int fd;
    r.properties.requestedHandleTypes = DESCRIPTOR;
    auto handle = r.create();
    CU_OK(r.map(0, handle));
    CU_OK(r.allow(1));
    CUDA_OK(cudaMemset(r.at(0), 1, 4));
    CU_OK(cuMemExportToShareableHandle(&fd, handle, DESCRIPTOR, 0));
    FINISH();
    child.message = 6;
    child.run(fd);
    EXPECT_EQ(value_at(r.at(0)), 0x01010107);
}

struct PoolTickets {
    cudaMemPoolPtrExportData small;
    CUmemPoolPtrExportData large;
};

static void use_pool(const PoolTickets &given, int fd)
{
    PoolTickets tickets = given;
    cudaMemPool_t pool, same;
    int *small;
    CUdeviceptr large;
    CUDA_OK(cudaFree(nullptr));
    CUDA_OK(cudaMemPoolImportFromShareableHandle(&pool, (void *)(intptr_t)fd,
                                                 cudaMemHandleTypePosixFileDescriptor, 0));
    CU_OK(cuMemPoolImportFromShareableHandle(&same, (void *)(intptr_t)fd, DESCRIPTOR, 0));
    close(fd);
    CUDA_OK(cudaMemPoolImportPointer((void **)&small, pool, &tickets.small));
    CU_OK(cuMemPoolImportPointer(&large, same, &tickets.large));
    add<<<1, 1>>>(small, 10);
    add<<<1, 1>>>((int *)(large + LARGE) - 1, 20);
    FINISH();
    CU_INVALID(cuMemsetD8(large, 0, LARGE + 1));
    CUDA_OK(cudaFreeAsync(small, nullptr));
    CU_OK(cuMemFree(large));
    CU_INVALID(cuMemFree(large));

    CU_INVALID(cuMemAllocFromPoolAsync(&large, 4, pool, nullptr));
    CU_INVALID(cuDeviceSetMemPool(0, pool));
    CU_INVALID(cuMemPoolExportToShareableHandle(&fd, pool, DESCRIPTOR, 0));
    memset(&tickets.large, 0xff, sizeof tickets.large);
    CU_INVALID(cuMemPoolImportPointer(&large, same, &tickets.large));
    CU_INVALID(cuMemPoolImportFromShareableHandle(&same, (void *)STDOUT_FILENO, DESCRIPTOR, 0));
    CUDA_OK(cudaMemPoolDestroy(pool));
}

SCENARIO(pools_between_processes)
{
    Child<PoolTickets> child(use_pool);
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, DESCRIPTOR, DEVICE};
    CUmemoryPool pool, unshared;
    int *neighbour, *small, *large, *other, fd, types;
    size_t before = free_bytes();
    CUDA_OK(cudaDeviceGetAttribute(&types, cudaDevAttrMemoryPoolSupportedHandleTypes, 0));
    EXPECT(types & DESCRIPTOR);
    CU_OK(cuMemPoolCreate(&pool, &properties));
    CUDA_OK(cudaMallocAsync(&neighbour, 4, pool, nullptr));
    CUDA_OK(cudaMallocAsync(&small, 4, pool, nullptr));
    CUDA_OK(cudaMallocAsync(&large, LARGE, pool, nullptr));
    CUDA_OK(cudaMemset(neighbour, 1, 4));
    CUDA_OK(cudaMemset(small, 0, 4));
    CUDA_OK(cudaMemset(large, 2, LARGE));
    CUDA_OK(cudaMemPoolExportPointer(&child.message.small, small));
    CU_OK(cuMemPoolExportPointer(&child.message.large, (CUdeviceptr)large));
    CU_OK(cuMemPoolExportToShareableHandle(&fd, pool, DESCRIPTOR, 0));
    close(fd);
    CUDA_OK(cudaMemPoolExportToShareableHandle(&fd, pool, cudaMemHandleTypePosixFileDescriptor, 0));
    FINISH();
    child.run(fd);
    EXPECT_EQ(value_at(small), 10);
    EXPECT_EQ(value_at(large + LARGE / 4 - 1), 0x02020202 + 20);
    EXPECT_EQ(value_at(neighbour), 0x01010101);
    for (int *each : {neighbour, small, large})
        CUDA_OK(cudaFree(each));
    CU_OK(cuMemPoolDestroy(pool));
    EXPECT_EQ(free_bytes(), before);

    CU_OK(cuDeviceGetDefaultMemPool(&unshared, 0));
    CUDA_OK(cudaMallocAsync(&other, 4, nullptr));
    CU_INVALID(cuMemPoolExportToShareableHandle(&fd, unshared, DESCRIPTOR, 0));
    CU_INVALID(cuMemPoolExportPointer(&child.message.large, (CUdeviceptr)other));
}

TEST(memory_keeps_its_properties)
{
    Reservation r;
    CUmemAllocationProp seen;
    unsigned long long types = 0;
    r.properties.requestedHandleTypes = DESCRIPTOR;
    r.properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
    auto handle = r.create();
    CU_OK(cuMemGetAllocationPropertiesFromHandle(&seen, handle));
    EXPECT_EQ(seen.allocFlags.compressionType, CU_MEM_ALLOCATION_COMP_GENERIC);
    CU_OK(r.map(0, handle));
    CU_OK(r.allow(1));
    CU_OK(cuPointerGetAttribute(&types, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, r.start + 8));
    EXPECT_EQ(types, DESCRIPTOR);
}

static int first_texel(CUarray array)
{
    int value = -1;
    CUDA_OK(cudaMemcpy2DFromArray(&value, 4, (cudaArray_t)array, 0, 0, 4, 1, cudaMemcpyDefault));
    return value;
}

TEST(arrays_take_their_memory_later)
{
    Reservation r;
    r.properties.allocFlags.usage = CU_MEM_CREATE_USAGE_TILE_POOL;
    auto tiles = r.create();
    CU_INVALID(r.map(0, tiles));
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        128, 128, 0, CU_AD_FORMAT_SIGNED_INT32, 1, CUDA_ARRAY3D_DEFERRED_MAPPING};
    CUarray array, level, plain;
    CUmipmappedArray mipmap;
    size_t before = free_bytes();
    CU_OK(cuArray3DCreate(&array, &shape));
    CU_OK(cuMipmappedArrayCreate(&mipmap, &shape, 3));
    EXPECT_EQ(free_bytes(), before);

    CUDA_ARRAY_MEMORY_REQUIREMENTS flat, deep;
    cudaArrayMemoryRequirements same;
    CU_OK(cuArrayGetMemoryRequirements(&flat, array, 0));
    CU_OK(cuMipmappedArrayGetMemoryRequirements(&deep, mipmap, 0));
    EXPECT(flat.size >= 128 * 128 * 4 && deep.size >= (128 * 128 + 64 * 64 + 32 * 32) * 4);
    CUDA_OK(cudaArrayGetMemoryRequirements(&same, (cudaArray_t)array, 0));
    EXPECT(same.size == flat.size && same.alignment == flat.alignment);
    CUDA_OK(cudaMipmappedArrayGetMemoryRequirements(&same, (cudaMipmappedArray_t)mipmap, 0));
    EXPECT_EQ(same.size, deep.size);

    CUarrayMapInfo changes[2] = {{CU_RESOURCE_TYPE_ARRAY}, {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY}};
    changes[0].resource.array = array;
    changes[1].resource.mipmap = mipmap;
    for (auto &change : changes) {
        change.memOperationType = CU_MEM_OPERATION_TYPE_MAP;
        change.memHandle.memHandle = tiles;
        change.offset = flat.alignment;
        change.deviceBitMask = 1;
    }
    int value = 7;
    CU_INVALID(cuMemcpyHtoA(array, 0, &value, 4));
    CU_OK(cuMemMapArrayAsync(changes, 2, nullptr));
    CU_OK(cuMemcpyHtoA(array, 0, &value, 4));
    CU_OK(cuMipmappedArrayGetLevel(&level, mipmap, 2));
    CU_OK(cuMemcpyHtoA(level, 0, &++value, 4));
    EXPECT_EQ(first_texel(level), 8);
    CU_OK(cuMipmappedArrayGetLevel(&level, mipmap, 0));
    EXPECT_EQ(first_texel(level), 7);

    CU_INVALID(cuArrayGetMemoryRequirements(&flat, level, 0));
    changes[0].offset = r.granule;
    CU_INVALID(cuMemMapArrayAsync(changes, 1, nullptr));
    changes[0].memOperationType = CU_MEM_OPERATION_TYPE_UNMAP;
    changes[0].memHandle.memHandle = 0;
    CU_OK(cuMemMapArrayAsync(changes, 1, nullptr));
    CU_INVALID(cuMemcpyHtoA(array, 0, &value, 4));
    shape.Flags = 0;
    CU_OK(cuArray3DCreate(&plain, &shape));
    CU_INVALID(cuArrayGetMemoryRequirements(&flat, plain, 0));
    CU_OK(cuArrayDestroy(array));
    CU_OK(cuMipmappedArrayDestroy(mipmap));
}

TEST(exported_memory_comes_back_as_external_memory)
{
    Reservation r;
    r.properties.requestedHandleTypes = DESCRIPTOR;
    auto handle = r.create();
    CU_OK(r.map(0, handle));
    CU_OK(r.allow(1));
    CUDA_OK(cudaMemset(r.at(0), 0, r.granule));
    add<<<1, 1>>>(r.at(0) + 1024, 5);

    CUDA_EXTERNAL_MEMORY_HANDLE_DESC source = {CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD};
    CUexternalMemory memory;
    CU_OK(cuMemExportToShareableHandle(&source.handle.fd, handle, DESCRIPTOR, 0));
    source.size = 2 * r.granule;
    CU_INVALID(cuImportExternalMemory(&memory, &source));
    source.size = r.granule;
    CU_OK(cuImportExternalMemory(&memory, &source));
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC part = {4096, 16};
    CUdeviceptr buffer;
    CU_OK(cuExternalMemoryGetMappedBuffer(&buffer, memory, &part));
    add<<<1, 1>>>((int *)buffer, 1);
    EXPECT_EQ(value_at(r.at(0) + 1024), 6);
    CU_OK(cuMemFree(buffer));
    part.offset = r.granule;
    CU_INVALID(cuExternalMemoryGetMappedBuffer(&buffer, memory, &part));
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC image = {
        4096, {8, 8, 0, CU_AD_FORMAT_SIGNED_INT32, 1}, 1};
    CUmipmappedArray mipmap;
    CUarray level;
    CU_OK(cuExternalMemoryGetMappedMipmappedArray(&mipmap, memory, &image));
    CU_OK(cuMipmappedArrayGetLevel(&level, mipmap, 0));
    EXPECT_EQ(first_texel(level), 6);
    CU_OK(cuMipmappedArrayDestroy(mipmap));
    CU_OK(cuDestroyExternalMemory(memory));
    EXPECT_EQ(cuDestroyExternalMemory(memory), CUDA_ERROR_INVALID_HANDLE);

    cudaExternalMemoryHandleDesc again = {cudaExternalMemoryHandleTypeOpaqueFd, {}, r.granule};
    cudaExternalMemoryBufferDesc word = {4096, 4};
    cudaExternalMemoryMipmappedArrayDesc square = {
        4096, cudaCreateChannelDesc<int>(), {8, 8, 0}, 0, 1};
    cudaExternalMemory_t imported;
    void *pointer;
    CU_OK(cuMemExportToShareableHandle(&again.handle.fd, handle, DESCRIPTOR, 0));
    CUDA_OK(cudaImportExternalMemory(&imported, &again));
    CUDA_OK(cudaExternalMemoryGetMappedBuffer(&pointer, imported, &word));
    EXPECT_EQ(value_at(pointer), 6);
    CUDA_OK(cudaExternalMemoryGetMappedMipmappedArray((cudaMipmappedArray_t *)&mipmap, imported,
                                                      &square));
    CU_OK(cuMipmappedArrayGetLevel(&level, mipmap, 0));
    EXPECT_EQ(first_texel(level), 6);
    CUDA_OK(cudaDestroyExternalMemory(imported));
    CUDA_OK(cudaFree(pointer));
}

SCENARIO(foreign_memory_is_refused)
{
    cudaExternalMemory_t memory;
    cudaExternalMemoryHandleDesc source = {
        cudaExternalMemoryHandleTypeOpaqueFd, {STDOUT_FILENO}, 4096};
    EXPECT_EQ(cudaImportExternalMemory(&memory, &source), cudaErrorNotSupported);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
