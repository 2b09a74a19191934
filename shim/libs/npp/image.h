/* Images as NPP's calls describe them, and the steps that all those calls share. */
#pragma once

#include "shim/face/require.h"
#include "shim/libs/backend/matrix.h"
#include "shim/libs/framework/libcall.h"
#include "shim/libs/npp/entry.h"

enum { MAX_CHANNELS = 4 };

/* A pixel has `channels` samples, of which a call uses the first `used`: AC4 leaves alpha alone. A
 * complex number counts as two channels. */
struct format {
    char kind; /* 'u', 's' or 'f', as in the names of NPP's types */
    int sample_bytes, channels, used;
};

#define MASK_FORMAT ((struct format){'u', 1, 1, 1})

struct image {
    struct format format;
    char *start;
    int step;
    NppiSize size;
    char **rows; /* set by image_open() */
};

struct npp_call {
    struct libcall call;
    struct format from, to; /* of the source and the destination, as the call's name gives them */
    bool is_empty;          /* an image has no pixels, so there is nothing to do */
};

struct npp_call call_begin(const struct npp_overload *overload, cudaStream_t stream);

static inline void call_require(struct npp_call *call, bool is_valid, NppStatus otherwise)
{
    libcall_fail(&call->call, is_valid ? 0 : otherwise);
}

struct image take_image(struct npp_call *call, struct format format, const void *start, int step,
                        NppiSize size);
/* The part of an image that lies in a rectangle. */
struct image take_part(struct npp_call *call, struct format format, const void *start, int step,
                       NppiRect part);

NppStatus call_submit(struct npp_call *call, void (*run)(const void *arguments),
                      const void *arguments, size_t size);

/* For a running routine. Each row is declared by itself, since other work may use the gaps between
 * them. An image that the call was not given stays without rows. */
void image_open(struct image *image, enum access access);

/* Calls `run` for each row of an image on the thread pool. `cost` counts the samples that are read
 * for one that is written. */
void for_each_row(const struct image *image, double cost,
                  void (*run)(const void *context, size_t y), const void *context);

static inline size_t pixel_bytes(struct format format)
{
    return (size_t)format.sample_bytes * format.channels;
}

static inline char *sample_at(const struct image *image, int64_t x, int64_t y, int channel)
{
    return image->rows[y] + (x * image->format.channels + channel) * image->format.sample_bytes;
}

double sample_get(struct format format, const void *from);
/* For an integer type, rounds to nearest with ties to even, saturates, and makes 0 of a NaN. */
void sample_put(struct format format, void *to, double value);

static inline double image_get(const struct image *image, int64_t x, int64_t y, int channel)
{
    return sample_get(image->format, sample_at(image, x, y, channel));
}

static inline void image_put(const struct image *image, int64_t x, int64_t y, int channel,
                             double value)
{
    sample_put(image->format, sample_at(image, x, y, channel), value);
}

static inline int64_t clamp(int64_t index, int size)
{
    return MAX(0, MIN(index, size - 1));
}

/* Its width or height is 0 if the rectangles have no pixel in common. */
static inline NppiRect intersect(NppiRect a, NppiRect b)
{
    const int x = MAX(a.x, b.x), y = MAX(a.y, b.y);
    const int64_t right = MIN((int64_t)a.x + a.width, (int64_t)b.x + b.width);
    const int64_t bottom = MIN((int64_t)a.y + a.height, (int64_t)b.y + b.height);
    return (NppiRect){x, y, (int)MAX(right - x, 0), (int)MAX(bottom - y, 0)};
}
