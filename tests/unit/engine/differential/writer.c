/* Expands the random kernel generator's patterns into PTX, picking random choices and operands. */
#include "tests/unit/engine/differential/writer.h"

#include <ctype.h>
#include <string.h>

static const char *take_choice(struct writer *writer, struct text *out, const char *open)
{
    const char *close = strchr(open, '>'), *choice = open + 1;
    unsigned count = 1;
    for (const char *c = open; c < close; c++)
        count += *c == '|';
    for (unsigned skipped = random_below(&writer->random, count); skipped > 0; skipped--)
        choice = strchr(choice, '|') + 1;
    text_add(out, "%.*s", (int)strcspn(choice, "|>"), choice);
    return close;
}

static void write_operand(struct writer *writer, char letter)
{
    static const uint32_t edges[] = {0x7fffffff, 0x80000000, 0xffffffff, 0xffffffe0, 0xffff, 256};
    struct random *random = &writer->random;
    static const char *const classes[] = {['x'] = "rrrua", ['y'] = "rrruani", ['v'] = "uuni"};
    while (letter == 'x' || letter == 'y' || letter == 'v')
        letter = classes[(int)letter][random_below(random, strlen(classes[(int)letter]))];

    if (letter == 'h')
        text_add(writer->ptx, "%%hash");
    else if (letter == 'n')
        text_add(writer->ptx, "%u", random_below(random, 34));
    else if (letter == 'i')
        text_add(writer->ptx, "%#x",
                 random_one_in(random, 2) ? RANDOM_ITEM(random, edges)
                                          : (uint32_t)random_bits(random));
    else
        text_add(writer->ptx, "%%%c%u", letter, random_below(random, REGISTERS_PER_KIND));
}

void emit(struct writer *writer, const char *format, ...)
{
    struct text pattern = {0}, chosen = {0}, *ptx = writer->ptx;
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&pattern, format, arguments);
    va_end(arguments);

    for (const char *c = text_string(&pattern); *c; c++) {
        if (*c == '<')
            c = take_choice(writer, &chosen, c);
        else if (*c == '^')
            text_add(&chosen, "mad.lo.u32 $h, $h, 33, $=;");
        else
            text_add(&chosen, "%c", *c);
    }

    char destination[8] = "";
    for (const char *c = text_string(&chosen); *c; c++) {
        if (*c != '$') {
            text_add(ptx, "%c", *c == ' ' && c != chosen.chars && c[-1] == ';' ? '\n' : *c);
        } else if (*++c == '=') {
            text_add(ptx, "%s", destination);
        } else {
            size_t start = ptx->length;
            write_operand(writer, tolower(*c));
            if (isupper(*c))
                memcpy(destination, ptx->chars + start, ptx->length - start + 1);
        }
    }
    text_add(ptx, "\n");
    text_free(&pattern);
    text_free(&chosen);
}

unsigned fresh_name(struct writer *writer)
{
    return ++writer->names;
}
