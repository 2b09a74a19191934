/* Samples spinning blocks by hashing their loads and registers over several turns, and combines the
 * workers' samples in rounds. */
#include "engine/run/deadlock_detector.h"

#include "base/clock.h"

/* The turns in one sample. A loop with barriers in it takes several turns to come round, and is
 * recognised if its number of turns divides this. */
enum { TURNS = 12 };

static const uint64_t INTERVAL_NANOSECONDS = SECOND / 10;

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint32_t); i++)
        hash = hash_word(hash, ((const uint32_t *)bytes)[i]);
    return hash;
}

static uint64_t hash_state(const struct block *block)
{
    uint64_t hash = hash_bytes(block->runnable, block->barriers, sizeof block->barriers);
    EACH_BIT (index, block->live & block->started) {
        const struct warp *warp = &block->warps[index];
        hash = hash_word(hash, (uintptr_t)warp->resume);
        hash = hash_bytes(hash, warp->parked, warp->parked_count * sizeof *warp->parked);
        for (enum bank bank = BANK_32; bank <= BANK_64; bank++)
            hash = hash_bytes(hash, warp->file->banks[bank].bytes, warp->file->banks[bank].size);
    }
    return hash;
}

/* The turns' hashes are added, so that it does not matter where in its loop a block starts. */
static struct pulse take_pulse(struct block *waiting, turn_taker *take_turns, void *worker)
{
    struct pulse pulse = {0};
    for (unsigned turn = 0; turn < TURNS; turn++) {
        for (struct block *block = waiting; block; block = block->next) {
            block->hashes_inputs = true;
            block->inputs = 0;
        }
        waiting = take_turns(worker);
        for (struct block *block = waiting; block; block = block->next) {
            block->hashes_inputs = false;
            pulse.inputs += block->inputs;
            pulse.state += hash_state(block);
        }
    }
    return pulse;
}

static void start_round(struct stall *stall)
{
    stall->round++;
    stall->unchanged = 0;
    stall->moves = false;
}

static void start_afresh(struct stall *stall)
{
    start_round(stall);
    stall->since = clock_nanoseconds();
    stall->hopeless_rounds = 0;
}

void stall_count_worker(struct stall *stall, int change)
{
    pthread_mutex_lock(&stall->lock);
    stall->workers += (unsigned)change;
    start_afresh(stall);
    pthread_mutex_unlock(&stall->lock);
}

/* Deadlock is declared only after two rounds without change, since the first may have missed a
 * write made just before it ended. */
static bool end_round(struct stall *stall, const struct launch *launch)
{
    bool is_hopeless =
        launch->is_beyond_help(launch->context, clock_nanoseconds() - stall->since) &&
        !stall->moves;
    stall->hopeless_rounds = is_hopeless ? stall->hopeless_rounds + 1 : 0;
    start_round(stall);
    return stall->hopeless_rounds == 2;
}

bool stall_is_final(struct stall *stall, struct pulse *pulse, const struct launch *launch,
                    struct block *waiting, turn_taker *take_turns, void *worker)
{
    uint64_t start = clock_nanoseconds();
    if (!pulse->next_time)
        pulse->next_time = start + INTERVAL_NANOSECONDS;
    if (start < pulse->next_time || !launch->is_beyond_help)
        return false;

    uint64_t round = stall->round;
    struct pulse taken = take_pulse(waiting, take_turns, worker);
    bool is_unchanged = taken.inputs && taken.inputs == pulse->inputs, is_final = false;
    uint64_t end = clock_nanoseconds();
    taken.next_time = end + MAX(INTERVAL_NANOSECONDS, is_unchanged ? 0 : 10 * (end - start));
    taken.counted_round = pulse->counted_round;

    pthread_mutex_lock(&stall->lock);
    stall->moves |= taken.state != pulse->state;
    if (!is_unchanged) {
        start_afresh(stall);
    } else if (round == stall->round && round != pulse->counted_round) {
        taken.counted_round = round;
        is_final = ++stall->unchanged == stall->workers && end_round(stall, launch);
    }
    pthread_mutex_unlock(&stall->lock);
    *pulse = taken;
    return is_final;
}
