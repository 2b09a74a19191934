/* A benchmark of Thrust's sort of 10 million keys, against std::sort on one thread. */
#include "clock.h"
#include "must.cuh"

#include <algorithm>
#include <random>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <vector>

int main()
{
    std::vector<unsigned> keys(10'000'000), sorted;
    std::generate(keys.begin(), keys.end(), std::mt19937());

    double host_ms = INFINITY, thrust_ms = INFINITY;
    thrust::device_vector<unsigned> device;
    for (int run = 0; run < 3; run++) {
        sorted = keys;
        double start = now_ms();
        std::sort(sorted.begin(), sorted.end());
        host_ms = std::min(host_ms, now_ms() - start);

        device = keys;
        start = now_ms();
        thrust::sort(device.begin(), device.end());
        MUST(cudaDeviceSynchronize());
        thrust_ms = std::min(thrust_ms, now_ms() - start);
    }

    thrust::copy(device.begin(), device.end(), keys.begin());
    if (keys != sorted)
        errx(EXIT_FAILURE, "Thrust and std::sort disagree");
    printf("thrust_ms %f\nstd_ms %f\n", thrust_ms, host_ms);
}
