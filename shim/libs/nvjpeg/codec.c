/* libaccel-jpeg.so: decodes and encodes with libjpeg-turbo, which reports errors by longjmp(). */
#include "shim/libs/nvjpeg/codec.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jerror.h>
#include <jpeglib.h>

#include "base/macros.h"

static const J_COLOR_SPACE color_spaces[] = {
    [COLOR_GRAY] = JCS_GRAYSCALE,
    [COLOR_RGB] = JCS_RGB,
    [COLOR_YCBCR] = JCS_YCbCr,
    [COLOR_CMYK] = JCS_CMYK,
};

struct errors {
    struct jpeg_error_mgr manager;
    jmp_buf on_error;
};

static void jump_out(j_common_ptr state)
{
    longjmp(((struct errors *)state->err)->on_error, 1);
}

static void print_nothing(UNUSED j_common_ptr state)
{
}

static struct jpeg_error_mgr *errors_init(struct errors *errors)
{
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = jump_out;
    errors->manager.output_message = print_nothing;
    return &errors->manager;
}

static enum codec_result result_of_error(const struct errors *errors)
{
    return errors->manager.msg_code == JERR_OUT_OF_MEMORY ? CODEC_NO_MEMORY : CODEC_BAD_DATA;
}

static JSAMPROW row_of(const struct picture *picture, size_t y)
{
    return picture->samples + y * picture->width * picture->components;
}

static enum codec_result read_picture(struct jpeg_decompress_struct *state,
                                      const unsigned char *file, size_t size,
                                      const struct decoding *decoding, struct picture *picture)
{
    struct errors *errors = (struct errors *)state->err;
    if (setjmp(errors->on_error))
        return result_of_error(errors);
    jpeg_create_decompress(state);
    jpeg_mem_src(state, file, size);
    jpeg_read_header(state, TRUE);
    state->out_color_space = decoding->color_space == COLOR_AS_STORED
                                 ? state->jpeg_color_space
                                 : color_spaces[decoding->color_space];
    state->scale_num = 1;
    state->scale_denom = decoding->shrink_by;
    state->do_fancy_upsampling = decoding->interpolates_chroma;
    jpeg_start_decompress(state);

    *picture =
        (struct picture){state->output_width, state->output_height, state->output_components, NULL};
    picture->samples = malloc((size_t)picture->width * picture->height * picture->components);
    if (!picture->samples)
        return CODEC_NO_MEMORY;
    while (state->output_scanline < picture->height)
        jpeg_read_scanlines(state, &(JSAMPROW){row_of(picture, state->output_scanline)}, 1);
    return decoding->is_strict && errors->manager.num_warnings ? CODEC_BAD_DATA : CODEC_OK;
}

static enum codec_result decode(const unsigned char *file, size_t size,
                                const struct decoding *decoding, struct picture *picture)
{
    struct errors errors;
    struct jpeg_decompress_struct state = {.err = errors_init(&errors)};
    *picture = (struct picture){0};
    enum codec_result result = read_picture(&state, file, size, decoding, picture);
    jpeg_destroy_decompress(&state);
    if (result != CODEC_OK)
        free(picture->samples);
    return result;
}

static enum codec_result write_picture(struct jpeg_compress_struct *state,
                                       const struct picture *picture,
                                       const struct encoding *encoding, FILE *file)
{
    struct errors *errors = (struct errors *)state->err;
    if (setjmp(errors->on_error))
        return result_of_error(errors);
    jpeg_create_compress(state);
    jpeg_stdio_dest(state, file);
    state->image_width = picture->width;
    state->image_height = picture->height;
    state->input_components = (int)picture->components;
    state->in_color_space = color_spaces[encoding->color_space];
    jpeg_set_defaults(state);
    jpeg_set_colorspace(state, encoding->is_gray ? JCS_GRAYSCALE : JCS_YCbCr);
    state->comp_info[0].h_samp_factor = (int)encoding->chroma_step_x;
    state->comp_info[0].v_samp_factor = (int)encoding->chroma_step_y;
    jpeg_set_quality(state, encoding->quality, TRUE);
    state->optimize_coding = encoding->optimizes_tables;
    state->restart_interval = encoding->restart_interval;
    if (encoding->is_progressive)
        jpeg_simple_progression(state);

    jpeg_start_compress(state, TRUE);
    while (state->next_scanline < picture->height)
        jpeg_write_scanlines(state, &(JSAMPROW){row_of(picture, state->next_scanline)}, 1);
    jpeg_finish_compress(state);
    return CODEC_OK;
}

/* jpeg_mem_dest() would lose track of its buffer after an error. */
static enum codec_result encode(const struct picture *picture, const struct encoding *encoding,
                                char **bytes, size_t *size)
{
    FILE *file = open_memstream(bytes, size);
    if (!file)
        return CODEC_NO_MEMORY;
    struct errors errors;
    struct jpeg_compress_struct state = {.err = errors_init(&errors)};
    enum codec_result result = write_picture(&state, picture, encoding, file);
    jpeg_destroy_compress(&state);
    if (fclose(file) != 0)
        result = CODEC_NO_MEMORY;
    if (result != CODEC_OK)
        free(*bytes);
    return result;
}

EXPORT const struct codec accel_jpeg_codec = {decode, encode};
