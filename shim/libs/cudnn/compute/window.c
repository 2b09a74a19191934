/* Tabulates which input element lies under each tap of a sliding window, at each of its
 * positions. */
#include "shim/libs/cudnn/compute/window.h"

enum { TABLE_ENTRIES = 1 << 20, MIN_RUN = 64 };

struct window_sweep sweep_start(const struct window *window, const struct tensor *x,
                                const struct tensor *y, int64_t copies)
{
    struct window_sweep sweep = {.taps = 1, .window = window, .x = x, .y = y};
    for (int i = 0; i < window->rank; i++)
        sweep.taps *= window->axes[i].size;
    sweep.limit = MIN(MAX(TABLE_ENTRIES / sweep.taps / copies, MIN_RUN), tensor_count_from(y, 2));
    sweep.sources = tensor_allocate(TENSOR_OF(ELEMENT_F64, sweep.taps, sweep.limit)).data;
    return sweep;
}

static int64_t source_of(const struct window_sweep *sweep, int64_t tap, int64_t position)
{
    int64_t source = 0, stride = 1;
    for (int64_t i = sweep->window->rank; i--;) {
        const struct window_axis *axis = &sweep->window->axes[i];
        int64_t inputs = sweep->x->dims[2 + i], outputs = sweep->y->dims[2 + i];
        int64_t at = position % outputs * axis->stride + tap % axis->size * axis->dilation;
        if (at < axis->before || at >= axis->before + inputs)
            return -1;
        source += (at - axis->before) * stride;
        stride *= inputs;
        position /= outputs;
        tap /= axis->size;
    }
    return source;
}

bool sweep_next(struct window_sweep *sweep)
{
    sweep->first += sweep->count;
    sweep->count = MIN(sweep->limit, tensor_count_from(sweep->y, 2) - sweep->first);
    for (int64_t tap = 0; tap < sweep->taps; tap++)
        for (int64_t i = 0; i < sweep->count; i++)
            sweep->sources[tap * sweep->count + i] = source_of(sweep, tap, sweep->first + i);
    return sweep->count > 0;
}
