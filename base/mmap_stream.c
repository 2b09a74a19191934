/* A stdio stream over a growing mmap() buffer, made with fopencookie(). */
#include "base/mmap_stream.h"

#include <stdio_ext.h>
#include <sys/mman.h>

#include "base/alloc.h"

enum { GROWTH_BYTES = 64 << 10 };

/* Grows the buffer by copying, because ThreadSanitizer does not follow mremap(). */
static bool make_room(struct mmap_stream *stream, size_t needed)
{
    if (needed <= stream->capacity)
        return true;
    size_t capacity = align_up(2 * needed, GROWTH_BYTES);
    char *text = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
        return false;
    if (stream->text) {
        memcpy(text, stream->text, stream->length);
        munmap(stream->text, stream->capacity);
    }
    stream->text = text;
    stream->capacity = capacity;
    return true;
}

static ssize_t append(void *cookie, const char *text, size_t length)
{
    struct mmap_stream *stream = cookie;
    if (make_room(stream, stream->length + length + 1)) {
        memcpy(stream->text + stream->length, text, length);
        stream->length += length;
    } else {
        stream->is_cut_short = true;
    }
    return (ssize_t)length;
}

void mmap_stream_open(struct mmap_stream *stream)
{
    *stream = (struct mmap_stream){0};
    stream->file = or_abort(fopencookie(stream, "w", (cookie_io_functions_t){.write = append}));
    setvbuf(stream->file, NULL, _IONBF, 0);
    __fsetlocking(stream->file, FSETLOCKING_BYCALLER);
}

void mmap_stream_clear(struct mmap_stream *stream)
{
    stream->length = 0;
    stream->is_cut_short = false;
}
