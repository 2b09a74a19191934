#include "base/fixed_stream.h"

#include <stdio_ext.h>
#include <sys/mman.h>

#include "base/alloc.h"

/* Not by mremap(), which ThreadSanitizer does not follow. */
static bool make_room(struct sheet *sheet, size_t needed)
{
    if (needed <= sheet->capacity)
        return true;
    size_t capacity = align_up(2 * needed, 64 << 10);
    char *text = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
        return false;
    if (sheet->text) {
        memcpy(text, sheet->text, sheet->length);
        munmap(sheet->text, sheet->capacity);
    }
    sheet->text = text;
    sheet->capacity = capacity;
    return true;
}

static ssize_t append(void *cookie, const char *text, size_t length)
{
    struct sheet *sheet = cookie;
    if (make_room(sheet, sheet->length + length + 1)) {
        memcpy(sheet->text + sheet->length, text, length);
        sheet->length += length;
    } else {
        sheet->is_cut_short = true;
    }
    return (ssize_t)length;
}

void sheet_open(struct sheet *sheet)
{
    *sheet = (struct sheet){0};
    sheet->file = or_abort(fopencookie(sheet, "w", (cookie_io_functions_t){.write = append}));
    setvbuf(sheet->file, NULL, _IONBF, 0);
    __fsetlocking(sheet->file, FSETLOCKING_BYCALLER);
}

void sheet_clear(struct sheet *sheet)
{
    sheet->length = 0;
    sheet->is_cut_short = false;
}
