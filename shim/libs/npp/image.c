/* Reads formats out of NPP's names, checks images, and reads and writes their samples. */
#include "shim/libs/npp/image.h"

#include <math.h>

#include "shim/libs/backend/parallel.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* type := bits ('u' | 's' | 'f') 'c'? */
static struct format parse_type(const char **text)
{
    int bits = 0;
    while (is_digit(**text))
        bits = 10 * bits + *(*text)++ - '0';
    const char kind = *(*text)++;
    const int parts = **text == 'c' ? 2 : 1;
    *text += parts - 1;
    return (struct format){kind, bits / 8, parts, parts};
}

/* layout := 'A'? 'C' channels. If the text does not start with one, it returns `otherwise`. */
static const char *parse_layout(const char **text, const char *otherwise, struct format *format)
{
    const char *layout = *text + (**text == 'A');
    if (layout[0] == 'C' && is_digit(layout[1])) {
        otherwise = *text;
        *text = layout + 2;
    }
    const bool has_alpha = *otherwise == 'A';
    format->channels *= otherwise[has_alpha + 1] - '0';
    format->used = format->channels - has_alpha;
    return otherwise;
}

/* name := words '_' type type? ('_' layout layout?)? rest, as in nppiConvert_8u32f_C3R. */
struct npp_call call_begin(const struct npp_overload *overload, cudaStream_t stream)
{
    struct npp_call call = {.call = libcall_begin(&face_codes, overload->name)};
    call.call.stream = stream;
    const char *text = overload->name;
    do
        text = strchr(text, '_') + 1;
    while (!is_digit(*text));
    call.from = parse_type(&text);
    call.to = is_digit(*text) ? parse_type(&text) : call.from;
    text += *text == '_';
    const char *layout = parse_layout(&text, "C1", &call.from);
    parse_layout(&text, layout, &call.to);
    return call;
}

struct image take_image(struct npp_call *call, struct format format, const void *start, int step,
                        NppiSize size)
{
    call_require(call, start, NPP_NULL_POINTER_ERROR);
    call_require(call, size.width >= 0 && size.height >= 0, NPP_SIZE_ERROR);
    call->is_empty |= !size.width || !size.height;
    return (struct image){format, (char *)start, step, .size = size};
}

struct image take_part(struct npp_call *call, struct format format, const void *start, int step,
                       NppiRect part)
{
    struct image image = take_image(call, format, start, step, (NppiSize){part.width, part.height});
    if (start)
        image.start += (int64_t)part.y * step + part.x * (int64_t)pixel_bytes(format);
    return image;
}

NppStatus call_submit(struct npp_call *call, void (*run)(const void *arguments),
                      const void *arguments, size_t size)
{
    return call->is_empty ? call->call.status : libcall_submit(&call->call, run, arguments, size);
}

void image_open(struct image *image, enum access access)
{
    if (!image->start)
        return;
    const size_t bytes = image->size.width * pixel_bytes(image->format);
    image->rows = routine_scratch(image->size.height, sizeof *image->rows);
    for (int64_t y = 0; y < image->size.height; y++)
        image->rows[y] = bytes_access(image->start + y * image->step, bytes, access);
}

void for_each_row(const struct image *image, double cost,
                  void (*run)(const void *context, size_t y), const void *context)
{
    enum { SAMPLE_NANOSECONDS = 3 };
    parallel_for(image->size.height,
                 SAMPLE_NANOSECONDS * (cost + 1) * image->size.width * image->format.used, run,
                 context);
}

#define LOAD(Type)                            \
    ({                                        \
        Type sample;                          \
        memcpy(&sample, from, sizeof sample); \
        (double)sample;                       \
    })
#define STORE(Type, value) memcpy(to, &(Type){(Type)(value)}, sizeof(Type))

double sample_get(struct format format, const void *from)
{
    const bool is_signed = format.kind == 's';
    switch (format.sample_bytes) {
    case 1: return is_signed ? LOAD(int8_t) : LOAD(uint8_t);
    case 2: return is_signed ? LOAD(int16_t) : LOAD(uint16_t);
    case 4: return format.kind == 'f' ? LOAD(float) : is_signed ? LOAD(int32_t) : LOAD(uint32_t);
    default: return LOAD(double);
    }
}

void sample_put(struct format format, void *to, double value)
{
    if (format.kind == 'f') {
        format.sample_bytes == sizeof(float) ? STORE(float, value) : STORE(double, value);
        return;
    }
    const int64_t range = (int64_t)1 << 8 * format.sample_bytes;
    const int64_t least = format.kind == 's' ? -range / 2 : 0;
    const int64_t whole =
        isnan(value) ? 0 : llrint(MAX((double)least, MIN(value, (double)(least + range - 1))));
    switch (format.sample_bytes) {
    case 1: STORE(uint8_t, whole); break;
    case 2: STORE(uint16_t, whole); break;
    default: STORE(uint32_t, whole);
    }
}
