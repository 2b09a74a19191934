/* Tests operations across the lanes of a warp (shuffles, votes, matches and reductions), with the
 * warp converged and diverged. */
// build: -O3 -arch=sm_80
// build: -G -arch=sm_80
// run:
// run: --check
#include "../kernels.cuh"

/* The mask of the lanes in thread i's warp whose thread numbers satisfy the predicate. */
template <typename Predicate> static uint32_t lanes_where(uint32_t i, Predicate predicate)
{
    uint32_t mask = 0;
    for (uint32_t lane = 0; lane < 32; lane++)
        mask |= (uint32_t)predicate(i / 32 * 32 + lane) << lane;
    return mask;
}

HOST_DEVICE uint32_t churn(uint32_t i)
{
    uint32_t x = i;
    for (int round = i == 13 ? 1000000 : 0; round > 0; round--)
        x = x * 1664525 + (x >> 7) + 1;
    return x;
}

__device__ uint32_t shuffle_after_long_loop(uint32_t i)
{
    return __shfl_sync(ALL_LANES, churn(i), 13);
}

TEST(shuffle_waits_for_a_slow_lane)
{
    uint32_t slow = churn(13);
    expect_threads<shuffle_after_long_loop>(1, 32, [=](int) { return slow; });
}

/* The differing comments keep the compiler from merging the two copies. */
__device__ uint32_t vote_on_both_sides_of_a_branch(uint32_t i)
{
#define BALLOT(side) \
    "{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; } // " side
    uint32_t ballot;
    if (i % 2)
        asm volatile(BALLOT("odd") : "=r"(ballot) : "r"(scramble(i) & 1));
    else
        asm volatile(BALLOT("even") : "=r"(ballot) : "r"(scramble(i) & 2));
    return ballot;
}

TEST(different_copies_of_a_vote_join)
{
    expect_threads<vote_on_both_sides_of_a_branch>(1, 64, [](uint32_t i) {
        return lanes_where(i, [](uint32_t t) { return (scramble(t) & (t % 2 ? 1 : 2)) != 0; });
    });
}

__device__ uint32_t shuffle_on_both_sides_of_a_branch(uint32_t i)
{
    uint32_t got;
    if (i % 2)
        asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // odd" : "=r"(got) : "r"(i * 3));
    else
        asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // even"
                     : "=r"(got)
                     : "r"(scramble(i)));
    return got;
}

TEST(different_copies_of_a_shuffle_join)
{
    expect_threads<shuffle_on_both_sides_of_a_branch>(
        1, 64, [](uint32_t i) { return i % 2 ? scramble(i - 1) : (i + 1) * 3; });
}

enum Mode { INDEX, UP, DOWN, BUTTERFLY };

/* Each warp of the grid tries one mode, width and operand. */
struct Shuffle {
    int lane, operand, width;
    Mode mode;

    HOST_DEVICE explicit Shuffle(uint32_t i)
        : lane(i % 32), operand(i / 32 % 32), width(2 << i / 1024 % 5), mode(Mode(i / 5120))
    {
    }

    /* The lane read, or -1 if that is out of range. */
    int source() const
    {
        int first = lane / width * width, last = first + width - 1;
        switch (mode) {
        case INDEX: return first + operand % width;
        case UP: return lane - operand >= first ? lane - operand : -1;
        case DOWN: return lane + operand <= last ? lane + operand : -1;
        default: return (lane ^ operand) <= last ? lane ^ operand : -1;
        }
    }
};

__device__ double shuffle_value(uint32_t i)
{
    Shuffle s(i);
    double value = 1.0 / (1 + s.lane);
    switch (s.mode) {
    case INDEX: return __shfl_sync(ALL_LANES, value, s.operand + 64, s.width);
    case UP: return __shfl_up_sync(ALL_LANES, value, s.operand, s.width);
    case DOWN: return __shfl_down_sync(ALL_LANES, value, s.operand, s.width);
    default: return __shfl_xor_sync(ALL_LANES, value, s.operand, s.width);
    }
}

__device__ int shuffle_source(uint32_t i)
{
#define SHUFFLE(mode, clamp)                                                    \
    asm volatile("{ .reg .pred p; shfl.sync." mode ".b32 %0|p, %1, %2, %3, -1;" \
                 "selp.b32 %0, %0, -1, p; }"                                    \
                 : "=r"(source)                                                 \
                 : "r"(s.lane), "r"(s.operand), "r"((32 - s.width) << 8 | clamp))
    Shuffle s(i);
    int source;
    switch (s.mode) {
    case INDEX: SHUFFLE("idx", 31); break;
    case UP: SHUFFLE("up", 0); break;
    case DOWN: SHUFFLE("down", 31); break;
    default: SHUFFLE("bfly", 31);
    }
    return source;
}

TEST(shuffles_of_each_mode_and_width)
{
    expect_threads<shuffle_value>(4 * 5, 1024, [](uint32_t i) {
        Shuffle s(i);
        return 1.0 / (1 + (s.source() < 0 ? s.lane : s.source()));
    });
    expect_threads<shuffle_source>(4 * 5, 1024, [](uint32_t i) { return Shuffle(i).source(); });
}

__device__ uint32_t shuffle_from_own_choice(uint32_t i)
{
    return __shfl_sync(ALL_LANES, i, scramble(i));
}

TEST(each_lane_picks_its_own_source)
{
    expect_threads<shuffle_from_own_choice>(
        2, 64, [](uint32_t i) { return i / 32 * 32 + scramble(i) % 32; });
}

/* True for no lane, one lane, some and all, in successive warps. */
HOST_DEVICE bool opinion(uint32_t i)
{
    return i >= 96 || (i >= 64 ? scramble(i) & 1 : i == 50);
}

__device__ uint64_t vote_each_way(uint32_t i)
{
    bool yes = opinion(i);
    return (uint64_t)__ballot_sync(ALL_LANES, yes) << 3 | !!__any_sync(ALL_LANES, yes) << 2 |
           !!__all_sync(ALL_LANES, yes) << 1 | !!__uni_sync(ALL_LANES, yes);
}

TEST(ballot_any_all_and_uniform)
{
    expect_threads<vote_each_way>(1, 128, [](uint32_t i) {
        uint64_t yes = lanes_where(i, opinion);
        return yes << 3 | (yes != 0) << 2 | (yes == ALL_LANES) << 1 |
               (yes == 0 || yes == ALL_LANES);
    });
}

__device__ uint32_t vote_in_two_groups(uint32_t i)
{
    uint32_t group = i % 2 ? 0xaaaaaaaa : 0x55555555;
    return __ballot_sync(group, scramble(i) & 1) & group;
}

TEST(one_instruction_serves_groups_with_different_masks)
{
    expect_threads<vote_in_two_groups>(1, 64, [](uint32_t i) {
        return lanes_where(i, [=](uint32_t t) { return t % 2 == i % 2 && scramble(t) & 1; });
    });
}

__device__ uint32_t vote_after_exits(uint32_t i)
{
    if (i % 3 == 0)
        asm volatile("exit;");
    return __ballot_sync(ALL_LANES, true);
}

TEST(exited_and_absent_lanes_do_not_vote)
{
    auto stays = [](uint32_t t) { return t < 45 && t % 3 != 0; };
    expect_threads<vote_after_exits>(
        1, 45, [=](uint32_t i) { return stays(i) ? lanes_where(i, stays) : 0; });
}

__device__ uint32_t active_lanes(uint32_t)
{
    return __activemask();
}

TEST(active_mask_of_a_partial_warp)
{
    expect_threads<active_lanes>(1, 41, [](uint32_t i) { return i < 32 ? ALL_LANES : 0x1ff; });
}

/* Keys that differ only in their upper halves, and are all the same in the second warp. */
HOST_DEVICE unsigned long long key(uint32_t i)
{
    return i / 32 == 1 ? 7 : (unsigned long long)(scramble(i) % 5) << 32;
}

__device__ uint64_t match_any(uint32_t i)
{
    return (uint64_t)__match_any_sync(ALL_LANES, key(i)) << 32 | __match_any_sync(ALL_LANES, i % 3);
}

__device__ uint64_t match_all(uint32_t i)
{
    int same;
    uint64_t mask = __match_all_sync(ALL_LANES, key(i), &same);
    return mask << 1 | !!same;
}

TEST(match_any_and_all)
{
    expect_threads<match_any>(1, 96, [](uint32_t i) {
        return (uint64_t)lanes_where(i, [=](uint32_t t) { return key(t) == key(i); }) << 32 |
               lanes_where(i, [=](uint32_t t) { return t % 3 == i % 3; });
    });
    expect_threads<match_all>(1, 96, [](uint32_t i) { return i / 32 == 1 ? 0x1ffffffffull : 0; });
}

/* Each warp tries one operation, in groups of every seventh lane. */
__device__ uint32_t reduce_in_groups(uint32_t i)
{
    uint32_t group = __match_any_sync(ALL_LANES, i % 7), x = scramble(i);
    switch (i / 32) {
    case 0: return __reduce_add_sync(group, x);
    case 1: return __reduce_min_sync(group, x);
    case 2: return __reduce_max_sync(group, x);
    case 3: return __reduce_min_sync(group, (int)x);
    case 4: return __reduce_max_sync(group, (int)x);
    case 5: return __reduce_and_sync(group, x);
    case 6: return __reduce_or_sync(group, x);
    default: return __reduce_xor_sync(group, x);
    }
}

TEST(reductions_within_groups_of_lanes)
{
    expect_threads<reduce_in_groups>(1, 256, [](uint32_t i) {
        uint32_t x = scramble(i);
        for (uint32_t t = i / 32 * 32; t / 32 == i / 32; t++) {
            uint32_t y = scramble(t);
            const uint32_t combined[] = {
                x + y,
                min(x, y),
                max(x, y),
                (uint32_t)min((int)x, (int)y),
                (uint32_t)max((int)x, (int)y),
                x & y,
                x | y,
                x ^ y,
            };
            if (t != i && t % 7 == i % 7)
                x = combined[i / 32];
        }
        return x;
    });
}

__device__ uint32_t exchange_across_a_branch(uint32_t i)
{
    __shared__ uint32_t cells[64];
    if (i % 2) {
        cells[i] = scramble(i);
        __syncwarp();
        return cells[i - 1] + 1;
    }
    for (uint32_t n = 0; n <= i; n++)
        cells[i] = n;
    __syncwarp();
    return cells[i + 1];
}

TEST(syncwarp_orders_diverged_lanes)
{
    expect_threads<exchange_across_a_branch>(
        1, 64, [](uint32_t i) { return i % 2 ? i : scramble(i + 1); });
}

__device__ __noinline__ uint32_t sum_by_recursion(uint32_t x, int distance)
{
    return distance ? sum_by_recursion(x + __shfl_xor_sync(ALL_LANES, x, distance), distance / 2)
                    : x;
}

__device__ uint32_t shuffle_in_calls(uint32_t i)
{
    if (i % 4 == 0)
        return ~sum_by_recursion(i, 16);
    return sum_by_recursion(i, 16);
}

TEST(shuffles_in_a_function_reached_from_different_calls)
{
    expect_threads<shuffle_in_calls>(1, 32, [](uint32_t i) { return i % 4 ? 496u : ~496u; });
}

__device__ uint32_t rotate_in_place(uint32_t i)
{
    uint32_t value = i;
#pragma unroll 1
    for (int turn = opaque(3); turn > 0; turn--)
        asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(i + 31));
    return value;
}

TEST(a_shuffle_writes_the_register_that_it_reads)
{
    expect_threads<rotate_in_place>(2, 64, [](uint32_t i) { return i / 32 * 32 + (i - 3) % 32; });
}

/* The upper half of the warp skips each round's second vote. So it reaches the next round's first
 * vote while the lower half still waits at the same instruction for lane 0, which is leaving the
 * loop. */
__global__ void vote_in_rounds(uint32_t *sums)
{
    uint32_t lane = threadIdx.x, sum = 0, votes = lane < 16 ? 2 : 1;
#pragma unroll 1
    for (int round = opaque(2); round > 0; round--) {
        uint32_t members = ALL_LANES;
#pragma unroll 1
        for (uint32_t vote = 0; vote < votes; vote++) {
            members = __ballot_sync(members, lane < 16 && vote == 0);
            sum = sum * 3 + members;
            if (lane == opaque(0)) {
                atomicAdd(sums, 1);
                return;
            }
        }
    }
    sums[lane] = sum;
}

TEST(lanes_in_different_rounds_wait_at_one_vote)
{
    Managed<uint32_t> sums(32);
    vote_in_rounds<<<1, 32>>>(sums);
    FINISH();
    EXPECT_EACH(i, 32, sums[i], i ? (i < 16 ? 3 : 1) * ((i < 16 ? 9 : 3) * 0xffffu + 0xfffe) : 1);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
