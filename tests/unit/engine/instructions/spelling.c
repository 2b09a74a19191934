/* Expands a form's pattern into spellings, and parses each spelling's modifiers, types and
 * operands. */
#include "tests/unit/engine/instructions/spelling.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>

enum { MAX_CHOICES = 24 };

static struct slice read_word(const char **cursor)
{
    struct slice word = {*cursor, 0};
    while (isalnum(word.start[word.length]))
        word.length++;
    *cursor += word.length;
    return word;
}

static const struct type *sized_type(char letter, unsigned bits)
{
    char name[16];
    snprintf(name, sizeof name, "%c%u", letter, bits);
    return type_named(name);
}

const struct type *spelling_read_type(const struct spelling *spelling, const char **cursor)
{
    struct slice name = read_word(cursor);
    const struct type *first = spelling->types[0];
    switch (name.start[0]) {
    case 'T': return first;
    case 'S': return spelling->types[1];
    case 'W': return sized_type(first->name[0], 2 * first->bits);
    case 'B': return sized_type('b', first->register_bits);
    default: return type_find(name);
    }
}

/* Modifiers come from each instruction's first field, so an operand's selector such as .b32 is not
 * one. */
static void read_words(struct spelling *spelling)
{
    bool in_operands = false;
    for (const char *cursor = spelling->text; *cursor;) {
        if (in_operands || !isalnum(*cursor)) {
            if (*cursor == ';' || (*cursor == ' ' && cursor[-1] != ';'))
                in_operands = *cursor == ' ';
            cursor++;
            continue;
        }
        struct slice word = read_word(&cursor);
        assert(spelling->word_count < MAX_WORDS);
        spelling->words[spelling->word_count++] = word_key(word.start, word.length);
        const struct type *type = type_find(word);
        if (type)
            spelling->types[spelling->type_count++] = type;
    }
}

static void read_operands(struct spelling *spelling)
{
    for (const char *cursor = spelling->text; (cursor = strpbrk(cursor, "$="));) {
        bool is_input = *cursor++ == '$';
        const struct type *type = spelling_read_type(spelling, &cursor);
        assert(type && MAX(spelling->input_count, spelling->result_count) < MAX_OPERANDS);
        if (is_input)
            spelling->inputs[spelling->input_count++] = type;
        else
            spelling->results[spelling->result_count++] = type;
    }
}

/* Gives the number of choices between the bracket at `open` and the one at `close`. */
static unsigned split_choices(const char *open, const char *close, struct slice *choices)
{
    unsigned count = 0;
    for (const char *start = open + 1; start <= close; start += choices[count++].length + 1) {
        assert(count < MAX_CHOICES);
        choices[count] = (struct slice){start, strcspn(start, "|)>")};
    }
    return count;
}

/* Exhaustive groups go first, so that each of their spellings makes its own random choices. */
static void expand(spelling_list *list, const struct spelling *partial, struct random *random)
{
    const char *text = partial->text;
    const char *open = strchr(text, '(') ?: strchr(text, '<');
    if (!open) {
        struct spelling *spelling = VEC_PUSH(list, *partial);
        read_words(spelling);
        read_operands(spelling);
        return;
    }

    const char *close = strpbrk(open, ")>");
    struct slice choices[MAX_CHOICES];
    unsigned count = split_choices(open, close, choices);
    unsigned picked = random_below(random, count);
    for (unsigned i = 0; i < count; i++) {
        if (*open == '<' && i != picked)
            continue;
        struct spelling next = {.form = partial->form};
        snprintf(next.text, sizeof next.text, "%.*s%.*s%s", (int)(open - text), text,
                 SLICE_ARG(choices[i]), close + 1);
        expand(list, &next, random);
    }
}

void spellings_add(spelling_list *list, const struct form *form, struct random *random)
{
    struct spelling pattern = {.form = form};
    assert(strlen(form->pattern) < sizeof pattern.text);
    strcpy(pattern.text, form->pattern);
    expand(list, &pattern, random);
}
