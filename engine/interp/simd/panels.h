/* Reads the operands of wgmma and tcgen05 as panels. A panel is up to 32 lines, which are rows of A
 * or columns of B. It has a row of singles for each k, with a line in each lane. */
#pragma once

#include "engine/interp/shared_matrix.h"
#include "engine/interp/simd/tiles.h"

enum { QUAD = 4, LINE_WORDS = 8, MOST_LINE_WORDS = 2 * LINE_WORDS };

typedef U32 word_row[WARP_SIZE] __attribute__((aligned(64)));
typedef U32 piece_words __attribute__((vector_size(PIECE_BYTES), may_alias));

/* Gives each of 16 packed elements a byte. An e2m1 moves up two bits, which makes it an e2m3. */
INLINED piece_words unpack_piece(piece_words piece, unsigned bits)
{
    if (bits == 4) {
        piece_words four = {piece[0], piece[0] >> 16, piece[1], piece[1] >> 16};
        four = (four & 0xff) | (four & 0xff00) << 8;
        return (four & 0x000f000f) << 2 | (four & 0x00f000f0) << 6;
    }
    piece_words four = {piece[0], piece[0] >> 24 | piece[1] << 8, piece[1] >> 16 | piece[2] << 16,
                        piece[2] >> 8};
    four = (four & 0xfff) | (four & 0xfff000) << 4;
    return (four & 0x003f003f) | (four & 0x0fc00fc0) << 2;
}

INLINED piece_words load_piece(const struct shared_matrix *matrix, uint32_t unswizzled)
{
    piece_words piece = *(const piece_words *)swizzled(matrix, unswizzled);
    return UNLIKELY(matrix->packed_bits) ? unpack_piece(piece, matrix->packed_bits) : piece;
}

/* Reads `count` lines of a matrix that is not transposed, from line `first` on, into the lanes from
 * `lane` on. Each row of the result is one word of every line. */
static inline void gather_words(word_row *restrict words, struct shared_matrix matrix,
                                unsigned first, unsigned count, unsigned lane)
{
    const unsigned pieces = shared_matrix_row_pieces(&matrix);
    if (count < WARP_SIZE)
        memset(words, 0, sizeof *words * pieces * QUAD);
    for (size_t piece = 0; piece < pieces; piece++) {
        for (unsigned line = 0; line < count; line += QUAD) {
            uint32_t start = unswizzled_piece(&matrix, first + line, (unsigned)piece);
            piece_words in[QUAD], pairs[QUAD];
            UNROLLED (i, QUAD)
                in[i] = load_piece(&matrix, start + (unsigned)i * matrix.width);
            UNROLLED (i, 2) {
                pairs[i] = __builtin_shufflevector(in[2 * i], in[2 * i + 1], 0, 4, 1, 5);
                pairs[2 + i] = __builtin_shufflevector(in[2 * i], in[2 * i + 1], 2, 6, 3, 7);
            }
            UNROLLED (i, 2) {
                *(piece_words *)&words[QUAD * piece + 2 * i][lane + line] =
                    __builtin_shufflevector(pairs[2 * i], pairs[2 * i + 1], 0, 1, 4, 5);
                *(piece_words *)&words[QUAD * piece + 2 * i + 1][lane + line] =
                    __builtin_shufflevector(pairs[2 * i], pairs[2 * i + 1], 2, 3, 6, 7);
            }
        }
    }
}

INLINED void decode_each(float_row *restrict panel, const word_row *restrict words, unsigned count,
                         enum multiplicand type, unsigned per_word)
{
    for (unsigned word = 0; word < count; word++)
        for (unsigned e = 0; e < per_word; e++)
            decode(panel[word * per_word + e], words[word], type, e);
}

/* Makes a panel of the first `per_word` elements of each of `count` rows of words. */
static inline void decode_words(float_row *restrict panel, const word_row *restrict words,
                                unsigned count, enum multiplicand type, unsigned per_word)
{
    if (type == MULTIPLY_F16 && per_word == 2) /* the commonest forms get specialised code */
        decode_each(panel, words, count, MULTIPLY_F16, 2);
    else if (type == MULTIPLY_BF16 && per_word == 2)
        decode_each(panel, words, count, MULTIPLY_BF16, 2);
    else
        decode_each(panel, words, count, type, per_word);
}

/* Like gather_words(), for a transposed matrix. Each word of the result is one element. */
static inline void gather_elements(word_row *restrict words, struct shared_matrix matrix,
                                   unsigned first, unsigned count, unsigned lane)
{
    const unsigned bytes = matrix.element_bits / 8;
    if (count < WARP_SIZE)
        memset(words, 0, matrix.k * sizeof *words);
    for (unsigned k = 0; k < matrix.k; k++)
        for (unsigned done = 0; done < count * bytes; done += PIECE_BYTES)
            ((piece_words *)words[k])[(lane * bytes + done) / PIECE_BYTES] = load_piece(
                &matrix, unswizzled_piece(&matrix, k, (first * bytes + done) / PIECE_BYTES));
    for (unsigned k = 0; bytes < sizeof(U32) && k < matrix.k; k++) {
        word_row widened;
        if (bytes == 1)
            EACH_LANE (i)
                widened[i] = ((const uint8_t *)words[k])[i];
        else
            EACH_LANE (i)
                widened[i] = ((const uint16_t *)words[k])[i];
        memcpy(words[k], widened, sizeof widened);
    }
}

/* The lanes that get no line are zeros. */
static inline void read_panel(float_row *restrict panel, const struct shared_matrix *matrix,
                              enum multiplicand type, unsigned first, unsigned count, unsigned lane)
{
    enum { MOST_TRANSPOSED_K = 64 };
    word_row words[MOST_TRANSPOSED_K];
    unsigned per_word = matrix->is_transposed ? 1 : 32 / matrix->element_bits;
    if (matrix->is_transposed)
        gather_elements(words, *matrix, first, count, lane);
    else
        gather_words(words, *matrix, first, count, lane);
    decode_words(panel, words, matrix->k / per_word, type, per_word);
}

static inline void negate_panel(float_row *panel, unsigned k)
{
    for (float_row *row = panel; row < panel + k; row++)
        EACH_LANE (i)
            (*row)[i] = -(*row)[i];
}

/* Expands the first k / 2 rows of a panel to k rows, and gives `masks` ones where an element is
 * stored. A line is 8 or 16 groups of four units, and each four bits of its metadata say which two
 * units of a group are stored. A tf32 is two units, and a 4-bit element is half of one. */
static inline void expand_panel(float_row *panel, float_row *masks, unsigned k,
                                unsigned element_bits, const uint64_t metadata[static WARP_SIZE])
{
    const unsigned per_unit = element_bits == 4 ? 2 : 1;
    const unsigned per_group = element_bits == 32 ? 2 : QUAD * per_unit;
    for (size_t group = k / per_group; group-- > 0;) {
        float_row stored[QUAD];
        word_row fields;
        memcpy(stored, panel + group * per_group / 2, per_group / 2 * sizeof *stored);
        EACH_LANE (i)
            fields[i] = (U32)(metadata[i] >> 4 * group);
        for (unsigned e = 0; e < per_group; e++) {
            const U32 unit = element_bits == 32 ? 2 * e : e / per_unit;
            const U32 has_second = element_bits == 32 ? 0 : UINT32_MAX;
            const float *first = stored[e % per_unit];
            const float *second = has_second ? stored[per_unit + e % per_unit] : first;
            EACH_LANE (i) {
                U32 is_first = -(U32)((fields[i] & 3) == unit);
                U32 is_second = -(U32)((fields[i] >> 2 & 3) == unit) & has_second;
                panel[group * per_group + e][i] =
                    AS(F32, (AS(U32, first[i]) & is_first) | (AS(U32, second[i]) & is_second));
                masks[group * per_group + e][i] = AS(F32, is_first | is_second);
            }
        }
    }
}

INLINED simd_floats with_canonical_nans(simd_floats sums)
{
    simd_words canonical = (simd_words){0} + CANONICAL_NAN_32;
    return select_floats((simd_floats)(sums != sums), (simd_floats)canonical, sums);
}
