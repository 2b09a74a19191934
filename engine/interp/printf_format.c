/* Parses a device printf's format, reads each argument from the thread's memory, and formats it
 * with the host's vsnprintf(). */
#include "engine/interp/printf_format.h"

#include <stdarg.h>
#include <string.h>

enum { MAX_FIELD = 1 << 20 };

void printf_append(struct printf_output *out, const char *format, ...)
{
    for (size_t needed = 1;;) {
        buffer_reserve(out->buffer, out->length + needed);
        size_t room = out->buffer->size - out->length;
        va_list args;
        va_start(args, format);
        int length = vsnprintf(out->buffer->bytes + out->length, room, format, args);
        va_end(args);
        if ((needed = (size_t)MAX(length, 0) + 1) <= room) {
            out->length += needed - 1;
            return;
        }
    }
}

struct printf_arguments {
    const struct lane_context *lane_context;
    uint64_t start;
    size_t offset;
    int used;
};

static uint64_t next_argument(struct printf_arguments *arguments, size_t size)
{
    uint64_t value = 0;
    arguments->offset = align_up(arguments->offset, size);
    memcpy(&value, translate_or_null(arguments->lane_context, arguments->start + arguments->offset),
           size);
    arguments->offset += size;
    arguments->used++;
    return value;
}

/* Parses a width or a precision. */
static int parse_number(const char **format, struct printf_arguments *arguments)
{
    long value = 0;
    if (**format == '*') {
        ++*format;
        value = (int32_t)next_argument(arguments, sizeof(int32_t));
    } else {
        for (; **format >= '0' && **format <= '9'; ++*format)
            value = MIN(10 * value + (**format - '0'), MAX_FIELD);
    }
    return (int)MAX(MIN(value, MAX_FIELD), -MAX_FIELD);
}

static int64_t next_integer(struct printf_arguments *arguments, const char *size,
                            size_t size_length, bool is_signed)
{
    unsigned bits = !size_length ? 32 : *size != 'h' ? 64 : size_length == 1 ? 16 : 8;
    uint64_t top = next_argument(arguments, bits == 64 ? 8 : 4) << (64 - bits);
    return is_signed ? (int64_t)top >> (64 - bits) : (int64_t)(top >> (64 - bits));
}

/* conversion := '%' flags width? ('.' precision)? size? letter
 * Formats one conversion, and returns the text that follows it. */
static const char *convert(struct printf_output *out, const char *start,
                           struct printf_arguments *arguments)
{
    const char *flags = start + 1, *p = flags + strspn(flags, "-+ #0");
    int flag_count = (int)MIN(p - flags, 8), width = parse_number(&p, arguments), precision = -1;
    if (*p == '.') {
        p++;
        precision = parse_number(&p, arguments);
    }
    const char *size = p;
    size_t size_length = strspn(size, "hlLqjzt");
    char letter = size[size_length], format[24];
    bool is_integer = letter && strchr("diouxX", letter);
    snprintf(format, sizeof format, "%%%.*s*.*%s%c", flag_count, flags, is_integer ? "ll" : "",
             letter);

    if (is_integer) {
        printf_append(
            out, format, width, precision,
            (long long)next_integer(arguments, size, size_length, letter == 'd' || letter == 'i'));
    } else if (letter == 'c') {
        printf_append(out, format, width, precision, (int)next_argument(arguments, 4));
    } else if (letter == 's') {
        printf_append(out, format, width, precision,
                      translate_or_null(arguments->lane_context, next_argument(arguments, 8)));
    } else if (letter == 'p') {
        printf_append(out, format, width, precision, (void *)next_argument(arguments, 8));
    } else if (letter && strchr("aAeEfFgG", letter)) {
        double value;
        memcpy(&value, &(uint64_t){next_argument(arguments, 8)}, sizeof value);
        printf_append(out, format, width, precision, value);
    } else if (letter == '%') {
        printf_append(out, "%%");
    } else {
        printf_append(out, "%.*s", (int)(size + size_length + 1 - start), start);
    }
    return size + size_length + (letter != 0);
}

int format_device_printf(struct printf_output *out, const struct lane_context *lane_context,
                         uint64_t format_address, uint64_t arguments)
{
    const char *format = translate_or_null(lane_context, format_address);
    struct printf_arguments cursor = {lane_context, .start = arguments};
    while (*format) {
        const char *percent = strchrnul(format, '%');
        printf_append(out, "%.*s", (int)(percent - format), format);
        format = *percent ? convert(out, percent, &cursor) : percent;
    }
    return cursor.used;
}
