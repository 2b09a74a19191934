/* Tests CUB's device-wide algorithms, whose blocks wait on each other, against the C++ standard
 * library. */
// build: -O3 -arch=sm_80
// run:
// run: --check
#include "../kernels.cuh"

#include <algorithm>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <numeric>
#include <vector>

constexpr int COUNT = 300007;

/* CUB is called twice: to ask how much scratch space it needs, and to do the work. */
#define RUN_CUB(algorithm, ...)                                    \
    do {                                                           \
        size_t bytes = 0;                                          \
        CUDA_OK(cub::algorithm(nullptr, bytes, __VA_ARGS__));      \
        Managed<char> scratch(bytes);                              \
        CUDA_OK(cub::algorithm(scratch.data, bytes, __VA_ARGS__)); \
        FINISH();                                                  \
    } while (0)

template <typename T> struct Input : Managed<T> {
    Input() : Managed<T>(COUNT)
    {
        for (int i = 0; i < COUNT; i++)
            this->data[i] = (T)((int)scramble(i) >> 14);
    }
};

TEST(radix_sort_of_pairs_is_stable)
{
    Input<float> keys;
    Managed<float> sorted_keys(COUNT);
    Managed<int> order(COUNT), sorted_order(COUNT);
    std::iota(order.data, order + COUNT, 0);
    RUN_CUB(DeviceRadixSort::SortPairsDescending, keys.data, sorted_keys.data, order.data,
            sorted_order.data, COUNT);

    std::stable_sort(order.data, order + COUNT, [&](int a, int b) { return keys[a] > keys[b]; });
    EXPECT_EACH(i, COUNT, sorted_order[i], order[i]);
    EXPECT_EACH(i, COUNT, sorted_keys[i], keys[order[i]]);
}

TEST(exclusive_scan)
{
    Input<int64_t> in;
    Managed<int64_t> sums(COUNT);
    RUN_CUB(DeviceScan::ExclusiveSum, in.data, sums.data, COUNT);
    EXPECT_EACH(i, COUNT, sums[i], i ? sums[i - 1] + in[i - 1] : 0);
}

TEST(reduce)
{
    Input<unsigned> in;
    Managed<unsigned> result(2);
    RUN_CUB(DeviceReduce::Sum, in.data, result.data, COUNT);
    RUN_CUB(DeviceReduce::Min, in.data, result + 1, COUNT);
    EXPECT_EQ(result[0], std::accumulate(in.data, in + COUNT, 0u));
    EXPECT_EQ(result[1], *std::min_element(in.data, in + COUNT));
}

TEST(select_flagged)
{
    Input<short> in;
    Managed<short> selected(COUNT);
    Managed<bool> flags(COUNT);
    Managed<int> count(1);
    std::vector<short> expected;
    for (int i = 0; i < COUNT; i++) {
        flags[i] = scramble(~i) % 3 == 0;
        if (flags[i])
            expected.push_back(in[i]);
    }
    RUN_CUB(DeviceSelect::Flagged, in.data, flags.data, selected.data, count.data, COUNT);
    EXPECT_EQ(count[0], (int)expected.size());
    EXPECT_EACH(i, expected.size(), selected[i], expected[i]);
}

TEST(histogram)
{
    Input<uint8_t> in;
    Managed<int> bins(64);
    RUN_CUB(DeviceHistogram::HistogramEven, in.data, bins.data, 65, 0, 256, COUNT);
    int expected[64] = {};
    for (int i = 0; i < COUNT; i++)
        expected[in[i] / 4]++;
    EXPECT_EACH(bin, 64, bins[bin], expected[bin]);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
