/* Tests the runtime's streams, events and host functions, from one thread and from many. */
// build:
// build: --default-stream per-thread
// run:
// run: -- stale_handles_are_errors
#include "../harness.cuh"

#include <pthread.h>
#include <unistd.h>

/* Loses updates if two launches overlap. */
__global__ void count_slowly(volatile int *counter)
{
    for (int i = 0; i < 100; i++)
        *counter = *counter + 1;
}

static int *new_counter()
{
    int *counter;
    CUDA_OK(cudaMallocHost(&counter, sizeof *counter));
    *counter = 0;
    return counter;
}

TEST(streams_remember_how_they_were_made)
{
    cudaStream_t stream;
    int least, greatest, priority, device = -1;
    unsigned flags;
    cudaStreamCaptureStatus capture;
    CUDA_OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    CUDA_OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest - 10));
    CUDA_OK(cudaStreamGetPriority(stream, &priority));
    CUDA_OK(cudaStreamGetFlags(stream, &flags));
    CUDA_OK(cudaStreamGetDevice(stream, &device));
    CUDA_OK(cudaStreamIsCapturing(stream, &capture));
    EXPECT(priority == greatest && flags == cudaStreamNonBlocking && device == 0);
    EXPECT_EQ(capture, cudaStreamCaptureStatusNone);

    cudaStreamAttrValue value = {};
    value.syncPolicy = cudaSyncPolicyYield;
    CUDA_OK(cudaStreamSetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
    value = {};
    CUDA_OK(cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
    EXPECT_EQ(value.syncPolicy, cudaSyncPolicyYield);
    CUDA_OK(cudaStreamDestroy(stream));
    EXPECT_EQ(cudaStreamCreateWithFlags(&stream, 0x100), cudaErrorInvalidValue);
}

TEST(the_null_stream_is_the_one_that_the_build_chose)
{
    unsigned long long null, legacy, per_thread;
    CUDA_OK(cudaStreamGetId(0, &null));
    CUDA_OK(cudaStreamGetId(cudaStreamLegacy, &legacy));
    CUDA_OK(cudaStreamGetId(cudaStreamPerThread, &per_thread));
    EXPECT(legacy != per_thread);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    EXPECT_EQ(null, per_thread);
#else
    EXPECT_EQ(null, legacy);
#endif
}

TEST(host_functions_and_events_keep_their_place)
{
    cudaStream_t first, second;
    cudaEvent_t done;
    int *counter = new_counter();
    CUDA_OK(cudaStreamCreate(&first));
    CUDA_OK(cudaStreamCreate(&second));
    CUDA_OK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));

    count_slowly<<<1, 1, 0, first>>>(counter);
    CUDA_OK(cudaLaunchHostFunc(
        first, [](void *data) { *(int *)data *= 3; }, counter));
    CUDA_OK(cudaEventRecord(done, first));
    CUDA_OK(cudaStreamWaitEvent(second, done));
    count_slowly<<<1, 1, 0, second>>>(counter);
    auto negate = [](cudaStream_t, cudaError_t error, void *data) {
        *(int *)data *= error ? 0 : -1;
    };
    CUDA_OK(cudaStreamAddCallback(second, negate, counter, 0));
    CUDA_OK(cudaStreamSynchronize(second));
    EXPECT_EQ(*counter, -400);
    CUDA_OK(cudaEventQuery(done));
    CUDA_OK(cudaStreamQuery(second));
}

TEST(events_measure_real_time)
{
    cudaEvent_t start, end, untimed;
    float elapsed = 0;
    CUDA_OK(cudaEventCreate(&start));
    CUDA_OK(cudaEventCreate(&end));
    CUDA_OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    CUDA_OK(cudaEventRecord(start));
    CUDA_OK(cudaEventQuery(end));
    EXPECT_EQ(cudaEventElapsedTime(&elapsed, start, end), cudaErrorInvalidResourceHandle);
    CUDA_OK(cudaLaunchHostFunc(
        0, [](void *) { usleep(5000); }, nullptr));
    CUDA_OK(cudaEventRecord(end));
    CUDA_OK(cudaEventRecord(untimed));
    CUDA_OK(cudaEventSynchronize(untimed));
    CUDA_OK(cudaEventElapsedTime(&elapsed, start, end));
    EXPECT(elapsed >= 4.9f);
    EXPECT_EQ(cudaEventElapsedTime(&elapsed, start, untimed), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaEventRecord(nullptr), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaEventCreateWithFlags(&end, cudaEventInterprocess), cudaErrorInvalidValue);
}

enum { THREADS = 8, ROUNDS = 200 };

static void *work_beside_others(void *shared_counter)
{
    for (int round = 0; round < ROUNDS; round++) {
        cudaStream_t own;
        int *device, result = 0;
        CUDA_OK(cudaStreamCreate(&own));
        CUDA_OK(cudaMalloc(&device, 4 + 1000 * round));
        CUDA_OK(cudaMemsetAsync(device, 0, 4, own));
        count_slowly<<<1, 1, 0, own>>>(device);
        count_slowly<<<1, 1, 0, cudaStreamLegacy>>>((int *)shared_counter);
        CUDA_OK(cudaMemcpyAsync(&result, device, 4, cudaMemcpyDeviceToHost, own));
        CUDA_OK(cudaStreamSynchronize(own));
        EXPECT_EQ(result, 100);
        CUDA_OK(cudaFree(device));
        CUDA_OK(cudaStreamDestroy(own));
    }
    return nullptr;
}

TEST(threads_take_turns_in_a_shared_stream)
{
    pthread_t threads[THREADS];
    int *counter = new_counter();
    for (pthread_t &thread : threads)
        pthread_create(&thread, nullptr, work_beside_others, counter);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(*counter, THREADS * ROUNDS * 100);
}

/* CUDA leaves this undefined, so a GPU's runtime may crash instead. */
SCENARIO(stale_handles_are_errors)
{
    cudaStream_t stream, successor;
    cudaEvent_t event;
    CUDA_OK(cudaStreamCreate(&stream));
    CUDA_OK(cudaStreamDestroy(stream));
    CUDA_OK(cudaStreamCreate(&successor));
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaStreamDestroy(stream), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaStreamDestroy(0), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaStreamQuery((cudaStream_t)0xdeadbeef), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cudaEventQuery((cudaEvent_t)successor), cudaErrorInvalidResourceHandle);

    CUDA_OK(cudaEventCreate(&event));
    CUDA_OK(cudaDeviceReset());
    EXPECT_EQ(cudaEventRecord(event), cudaErrorInvalidResourceHandle);
    cudaGetLastError();
    count_slowly<<<1, 1, 0, successor>>>(nullptr);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidResourceHandle);
}

TEST(blocking_calls_use_the_default_stream_of_the_build)
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    const cudaError_t copied = cudaSuccess, ended = cudaSuccess;
#else
    const cudaError_t copied = cudaErrorStreamCaptureImplicit;
    const cudaError_t ended = cudaErrorStreamCaptureInvalidated;
#endif
    static int *counter = new_counter();
    cudaGraph_t graph;
    pthread_t thread;
    CUDA_OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
    auto copy = [](void *expected) -> void * {
        int value;
        cudaError_t status = *(const cudaError_t *)expected;
        EXPECT_EQ(cudaMemset(counter, 1, sizeof value), status);
        EXPECT_EQ(cudaMemcpy(&value, counter, sizeof value, cudaMemcpyDefault), status);
        EXPECT(status || value == 0x01010101);
        return nullptr;
    };
    pthread_create(&thread, nullptr, copy, (void *)&copied);
    pthread_join(thread, nullptr);
    EXPECT_EQ(cudaStreamEndCapture(cudaStreamPerThread, &graph), ended);
    cudaGetLastError();
}

TEST(stream_attributes_read_back_and_have_ranges)
{
    cudaStream_t stream = ASK(cudaStream_t, cudaStreamCreate(&out));
    cudaStream_t copy = ASK(cudaStream_t, cudaStreamCreate(&out));
    cudaStreamAttrValue domain = {}, map = {}, window = {};
    domain.memSyncDomain = cudaLaunchMemSyncDomainRemote;
    map.memSyncDomainMap = {1, 0};
    CUDA_OK(cudaStreamSetAttribute(stream, cudaStreamAttributeMemSyncDomain, &domain));
    CUDA_OK(cudaStreamSetAttribute(stream, cudaStreamAttributeMemSyncDomainMap, &map));
    CUDA_OK(cudaStreamCopyAttributes(copy, stream));
    domain = ASK(cudaStreamAttrValue,
                 cudaStreamGetAttribute(copy, cudaStreamAttributeMemSyncDomain, &out));
    map = ASK(cudaStreamAttrValue,
              cudaStreamGetAttribute(copy, cudaStreamAttributeMemSyncDomainMap, &out));
    EXPECT_EQ(domain.memSyncDomain, cudaLaunchMemSyncDomainRemote);
    EXPECT(map.memSyncDomainMap.default_ == 1 && map.memSyncDomainMap.remote == 0);

    domain.memSyncDomain = (cudaLaunchMemSyncDomain)2;
    window.accessPolicyWindow.missProp = cudaAccessPropertyPersisting;
    EXPECT_EQ(cudaStreamSetAttribute(stream, cudaStreamAttributeMemSyncDomain, &domain),
              cudaErrorInvalidValue);
    EXPECT_EQ(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &window),
              cudaErrorInvalidValue);
    cudaGetLastError();
    CUDA_OK(cudaStreamDestroy(stream));
    CUDA_OK(cudaStreamDestroy(copy));
}

TEST(a_launch_records_only_an_untimed_event)
{
    int *counter = new_counter();
    for (unsigned flags : {cudaEventDefault, cudaEventDisableTiming}) {
        cudaLaunchAttribute attribute = {cudaLaunchAttributeLaunchCompletionEvent};
        cudaEvent_t event = ASK(cudaEvent_t, cudaEventCreateWithFlags(&out, flags));
        attribute.val.launchCompletionEvent.event = event;
        cudaLaunchConfig_t config = {1, 1, 0, nullptr, &attribute, 1};
        EXPECT_EQ(cudaLaunchKernelEx(&config, count_slowly, counter),
                  flags ? cudaSuccess : cudaErrorInvalidValue);
        cudaGetLastError();
        CUDA_OK(cudaEventDestroy(event));
    }
    EXPECT_EQ(ASK(int, cudaMemcpy(&out, counter, sizeof out, cudaMemcpyDefault)), 100);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
