/* Samples spinning blocks by hashing their loads and registers over several turns, and combines the
 * workers' samples in rounds. */
#include "engine/run/deadlock_detector.h"

#include "base/clock.h"
#include "base/threads/lock.h"
#include "engine/interp/cluster.h"

/* The turns in one sample. A loop with barriers in it takes several turns to come round, and is
 * recognised if its number of turns divides this. */
enum { TURNS = 12 };

enum {
    ROUNDS_TO_CONFIRM = 2,
    PAUSE_PER_SAMPLE_TIME = 10, /* so that sampling slows a grid that makes progress but little */
};

static const uint64_t INTERVAL_NANOSECONDS = SECOND / 10;

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint32_t); i++)
        hash = hash_word(hash, ((const uint32_t *)bytes)[i]);
    return hash;
}

static uint64_t hash_state(const struct thread_block *block)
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

/* The turns' hashes are added, so that it does not matter where in its loop a block starts.
 * Blocks that finish leave `waiting`. */
static struct spin_sample take_sample(struct thread_block **waiting, turn_taker *take_turns,
                                      void *worker)
{
    struct spin_sample sample = {0};
    for (unsigned turn = 0; turn < TURNS; turn++) {
        for (struct thread_block *block = *waiting; block; block = next_listed_block(block)) {
            block->hashes_inputs = true;
            block->inputs = 0;
        }
        *waiting = take_turns(worker);
        for (struct thread_block *block = *waiting; block; block = next_listed_block(block)) {
            block->hashes_inputs = false;
            sample.inputs += block->inputs;
            sample.state += hash_state(block);
        }
    }
    return sample;
}

static void start_round(struct deadlock_detector *detector)
{
    detector->round++;
    detector->unchanged = 0;
    detector->registers_change = false;
}

static void start_afresh(struct deadlock_detector *detector)
{
    start_round(detector);
    detector->since = clock_nanoseconds();
    detector->stuck_rounds = 0;
}

void deadlock_count_worker(struct deadlock_detector *detector, int change)
{
    mutex_lock(&detector->lock);
    detector->workers += (unsigned)change;
    start_afresh(detector);
    mutex_unlock(&detector->lock);
}

/* Deadlock is declared only after two rounds without change, since the first may have missed a
 * write made just before it ended. */
static bool end_round(struct deadlock_detector *detector, const struct launch *launch)
{
    bool is_stuck =
        launch->has_no_outside_writer(launch->context, clock_nanoseconds() - detector->since) &&
        !detector->registers_change;
    detector->stuck_rounds = is_stuck ? detector->stuck_rounds + 1 : 0;
    start_round(detector);
    return detector->stuck_rounds == ROUNDS_TO_CONFIRM;
}

bool deadlock_is_certain(struct deadlock_detector *detector, struct spin_sample *sample,
                         const struct launch *launch, struct thread_block *waiting,
                         turn_taker *take_turns, void *worker)
{
    uint64_t start = clock_nanoseconds();
    if (!sample->next_time)
        sample->next_time = start + INTERVAL_NANOSECONDS;
    if (start < sample->next_time || !launch->has_no_outside_writer)
        return false;

    uint64_t round = detector->round;
    /* Compiled code keeps its registers elsewhere, so a first sample only lets the rows settle. */
    take_sample(&waiting, take_turns, worker);
    struct spin_sample taken = take_sample(&waiting, take_turns, worker);
    bool is_unchanged = taken.inputs && taken.inputs == sample->inputs, is_final = false;
    uint64_t end = clock_nanoseconds();
    taken.next_time =
        end + MAX(INTERVAL_NANOSECONDS, is_unchanged ? 0 : PAUSE_PER_SAMPLE_TIME * (end - start));
    taken.counted_round = sample->counted_round;

    mutex_lock(&detector->lock);
    detector->registers_change |= taken.state != sample->state;
    if (!is_unchanged) {
        start_afresh(detector);
    } else if (round == detector->round && round != sample->counted_round) {
        taken.counted_round = round;
        is_final = ++detector->unchanged == detector->workers && end_round(detector, launch);
    }
    mutex_unlock(&detector->lock);
    *sample = taken;
    return is_final;
}
