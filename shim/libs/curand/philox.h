/* Philox-4x32-10, from Salmon, Moraes, Dror and Shaw's "Parallel random numbers: as easy as 1, 2,
 * 3" (2011): a keyed shuffle of a 128-bit counter. */
#pragma once

#include "base/macros.h"

static inline void philox_block(uint64_t key, uint64_t high, uint64_t low, uint32_t words[4])
{
    uint32_t a = (uint32_t)low, b = low >> 32, c = (uint32_t)high, d = high >> 32;
    uint32_t key_0 = (uint32_t)key, key_1 = key >> 32;
    for (int round = 0; round < 10; round++, key_0 += 0x9e3779b9, key_1 += 0xbb67ae85) {
        uint64_t first = (uint64_t)0xd2511f53 * a, second = (uint64_t)0xcd9e8d57 * c;
        a = (uint32_t)(second >> 32) ^ b ^ key_0;
        b = (uint32_t)second;
        c = (uint32_t)(first >> 32) ^ d ^ key_1;
        d = (uint32_t)first;
    }
    words[0] = a;
    words[1] = b;
    words[2] = c;
    words[3] = d;
}
