/* Tests Thrust's algorithms against the C++ standard library. */
#include "../kernels.cuh"

#include <algorithm>
#include <numeric>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>
#include <vector>

using Keys = std::vector<int>;
using DeviceKeys = thrust::device_vector<int>;

/* The sizes cover part of one of Thrust's tiles, and many tiles with a partial last one. */
constexpr int SIZES[] = {1, 777, 200003};

template <typename Check> static void for_each_size(Check check)
{
    for (int size : SIZES) {
        Keys host(size);
        for (int i = 0; i < size; i++)
            host[i] = (int)scramble(i) >> 19;
        DeviceKeys device = host;
        check(host, device);
    }
}

static void expect_same(const DeviceKeys &device, const Keys &expected)
{
    Keys actual(device.size());
    thrust::copy(device.begin(), device.end(), actual.begin());
    if (EXPECT_EQ(actual.size(), expected.size()))
        EXPECT_EACH(i, actual.size(), actual[i], expected[i]);
}

TEST(radix_sort_and_unique)
{
    for_each_size([](Keys &host, DeviceKeys &device) {
        std::sort(host.begin(), host.end());
        thrust::sort(device.begin(), device.end());
        expect_same(device, host);

        host.erase(std::unique(host.begin(), host.end()), host.end());
        device.resize(thrust::unique(device.begin(), device.end()) - device.begin());
        expect_same(device, host);
    });
}

struct ByLowByte {
    HOST_DEVICE bool operator()(int a, int b) const
    {
        return (a & 255) < (b & 255);
    }
};

TEST(stable_merge_sort)
{
    for_each_size([](Keys &host, DeviceKeys &device) {
        std::stable_sort(host.begin(), host.end(), ByLowByte());
        thrust::stable_sort(device.begin(), device.end(), ByLowByte());
        expect_same(device, host);
    });
}

TEST(scan)
{
    for_each_size([](Keys &host, DeviceKeys &device) {
        std::partial_sum(host.begin(), host.end(), host.begin());
        thrust::inclusive_scan(device.begin(), device.end(), device.begin());
        expect_same(device, host);
    });
}

TEST(reduce)
{
    for_each_size([](Keys &host, DeviceKeys &device) {
        EXPECT_EQ(thrust::reduce(device.begin(), device.end(), 0.5),
                  std::accumulate(host.begin(), host.end(), 0.5));
    });
}

struct IsMultipleOf3 {
    HOST_DEVICE bool operator()(int key) const
    {
        return key % 3 == 0;
    }
};

TEST(copy_if)
{
    for_each_size([](Keys &host, DeviceKeys &device) {
        Keys expected;
        std::copy_if(host.begin(), host.end(), std::back_inserter(expected), IsMultipleOf3());
        DeviceKeys selected(device.size());
        auto end = thrust::copy_if(device.begin(), device.end(), selected.begin(), IsMultipleOf3());
        selected.resize(end - selected.begin());
        expect_same(selected, expected);
    });
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
