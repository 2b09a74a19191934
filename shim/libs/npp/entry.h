/* Declares the C functions that serve NPP's entry points, as implemented.list assigns them. */
#pragma once

#include "shim/libs/npp/toolkit.h"

#include "shim/npp_13_prototypes.h"

enum npp_operation {
    OP_NONE,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_DISTANCE,
    OP_MAX,
    OP_MIN,
    OP_MEAN,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_ROUND_AWAY,
    OP_TRUNCATE,
    OP_LUMA,
    OP_MAGNITUDE,
    OP_SQUARED_MAGNITUDE,
    OP_AFFINE,
    OP_AFFINE_BACK,
    OP_PERSPECTIVE,
    OP_PERSPECTIVE_BACK,
};

/* Which entry point a shared function is serving. */
struct npp_overload {
    const char *name;
    enum npp_operation op;
};

/* arithmetic.c */
NppStatus npp_with_images_scaled(const struct npp_overload *overload, const void *right,
                                 int right_step, const void *from, int from_step, void *to,
                                 int to_step, NppiSize size, int scale_factor,
                                 NppStreamContext context);
NppStatus npp_with_value_scaled(const struct npp_overload *overload, const void *from,
                                int from_step, double value, void *to, int to_step, NppiSize size,
                                int scale_factor, NppStreamContext context);
NppStatus npp_with_values_scaled(const struct npp_overload *overload, const void *from,
                                 int from_step, const void *values, void *to, int to_step,
                                 NppiSize size, int scale_factor, NppStreamContext context);
NppStatus npp_with_images(const struct npp_overload *overload, const void *right, int right_step,
                          const void *from, int from_step, void *to, int to_step, NppiSize size,
                          NppStreamContext context);
NppStatus npp_with_images_scaled_in_place(const struct npp_overload *overload, const void *right,
                                          int right_step, void *image, int step, NppiSize size,
                                          int scale_factor, NppStreamContext context);
NppStatus npp_with_images_in_place(const struct npp_overload *overload, const void *right,
                                   int right_step, void *image, int step, NppiSize size,
                                   NppStreamContext context);
NppStatus npp_with_value(const struct npp_overload *overload, const void *from, int from_step,
                         double value, void *to, int to_step, NppiSize size,
                         NppStreamContext context);
NppStatus npp_with_value_scaled_in_place(const struct npp_overload *overload, double value,
                                         void *image, int step, NppiSize size, int scale_factor,
                                         NppStreamContext context);
NppStatus npp_with_value_in_place(const struct npp_overload *overload, double value, void *image,
                                  int step, NppiSize size, NppStreamContext context);
NppStatus npp_with_values(const struct npp_overload *overload, const void *from, int from_step,
                          const void *values, void *to, int to_step, NppiSize size,
                          NppStreamContext context);
NppStatus npp_with_values_scaled_in_place(const struct npp_overload *overload, const void *values,
                                          void *image, int step, NppiSize size, int scale_factor,
                                          NppStreamContext context);
NppStatus npp_with_values_in_place(const struct npp_overload *overload, const void *values,
                                   void *image, int step, NppiSize size, NppStreamContext context);
NppStatus npp_threshold(const struct npp_overload *overload, const void *from, int from_step,
                        void *to, int to_step, NppiSize size, double threshold, NppCmpOp comparison,
                        NppStreamContext context);
NppStatus npp_threshold_in_place(const struct npp_overload *overload, void *image, int step,
                                 NppiSize size, double threshold, NppCmpOp comparison,
                                 NppStreamContext context);
NppStatus npp_convert_rounding(const struct npp_overload *overload, const void *from, int from_step,
                               void *to, int to_step, NppiSize size, NppRoundMode mode,
                               NppStreamContext context);
NppStatus npp_convert(const struct npp_overload *overload, const void *from, int from_step,
                      void *to, int to_step, NppiSize size, NppStreamContext context);

/* color.c */
NppStatus npp_combine_channels(const struct npp_overload *overload, const void *from, int from_step,
                               void *to, int to_step, NppiSize size, NppStreamContext context);
NppStatus npp_debayer(const struct npp_overload *overload, const void *from, int from_step,
                      NppiSize size, NppiRect part, void *to, int to_step,
                      NppiBayerGridPosition grid, NppiInterpolationMode interpolation,
                      NppStreamContext context);

/* filter.c */
NppStatus npp_filter(const struct npp_overload *overload, const void *from, int from_step, void *to,
                     int to_step, NppiSize size, NppiSize window, NppiPoint anchor,
                     NppStreamContext context);
NppStatus npp_filter_border(const struct npp_overload *overload, const void *from, int from_step,
                            NppiSize whole, NppiPoint offset, void *to, int to_step, NppiSize size,
                            NppiSize window, NppiPoint anchor, NppiBorderType border,
                            NppStreamContext context);
NppStatus npp_morphology(const struct npp_overload *overload, const void *from, int from_step,
                         void *to, int to_step, NppiSize size, const Npp8u *mask, NppiSize window,
                         NppiPoint anchor, NppStreamContext context);
NppStatus npp_sum_across(const struct npp_overload *overload, const void *from, int from_step,
                         void *to, int to_step, NppiSize size, int length, int anchor,
                         NppStreamContext context);
NppStatus npp_sum_down(const struct npp_overload *overload, const void *from, int from_step,
                       void *to, int to_step, NppiSize size, int length, int anchor,
                       NppStreamContext context);

/* geometry.c */
NppStatus npp_resize(const struct npp_overload *overload, const void *from, int from_step,
                     NppiSize whole, NppiRect source, void *to, int to_step, NppiSize to_size,
                     NppiRect target, int interpolation, NppStreamContext context);
NppStatus npp_remap(const struct npp_overload *overload, const void *from, NppiSize whole,
                    int from_step, NppiRect source, const void *x_map, int x_step,
                    const void *y_map, int y_step, void *to, int to_step, NppiSize size,
                    int interpolation, NppStreamContext context);
NppStatus npp_warp(const struct npp_overload *overload, const void *from, NppiSize whole,
                   int from_step, NppiRect source, void *to, int to_step, NppiRect target,
                   const void *coefficients, int interpolation, NppStreamContext context);
NppStatus npp_rotate(const struct npp_overload *overload, const void *from, NppiSize whole,
                     int from_step, NppiRect source, void *to, int to_step, NppiRect target,
                     double degrees, double x_shift, double y_shift, int interpolation,
                     NppStreamContext context);

/* move.c */
NppStatus npp_set(const struct npp_overload *overload, const void *pixel, void *to, int to_step,
                  NppiSize size, NppStreamContext context);
NppStatus npp_set_masked(const struct npp_overload *overload, const void *pixel, void *to,
                         int to_step, NppiSize size, const Npp8u *mask, int mask_step,
                         NppStreamContext context);
NppStatus npp_set_value(const struct npp_overload *overload, double value, void *to, int to_step,
                        NppiSize size, NppStreamContext context);
NppStatus npp_set_value_masked(const struct npp_overload *overload, double value, void *to,
                               int to_step, NppiSize size, const Npp8u *mask, int mask_step,
                               NppStreamContext context);
NppStatus npp_copy(const struct npp_overload *overload, const void *from, int from_step, void *to,
                   int to_step, NppiSize size, NppStreamContext context);
NppStatus npp_copy_masked(const struct npp_overload *overload, const void *from, int from_step,
                          void *to, int to_step, NppiSize size, const Npp8u *mask, int mask_step,
                          NppStreamContext context);
NppStatus npp_swap_channels(const struct npp_overload *overload, const void *from, int from_step,
                            void *to, int to_step, NppiSize size, const int *order,
                            NppStreamContext context);
NppStatus npp_swap_channels_in_place(const struct npp_overload *overload, void *image, int step,
                                     NppiSize size, const int *order, NppStreamContext context);
NppStatus npp_transpose(const struct npp_overload *overload, const void *from, int from_step,
                        void *to, int to_step, NppiSize size, NppStreamContext context);
NppStatus npp_mirror(const struct npp_overload *overload, const void *from, int from_step, void *to,
                     int to_step, NppiSize size, NppiAxis axis, NppStreamContext context);
NppStatus npp_mirror_in_place(const struct npp_overload *overload, void *image, int step,
                              NppiSize size, NppiAxis axis, NppStreamContext context);

/* statistics.c */
NppStatus npp_moments_size(NppiSize size, size_t *bytes, NppStreamContext context);
NppStatus npp_moments(const struct npp_overload *overload, const void *from, int from_step,
                      NppiSize size, void *buffer, double *mean, double *deviation,
                      NppStreamContext context);
NppStatus npp_moments_masked(const struct npp_overload *overload, const void *from, int from_step,
                             const Npp8u *mask, int mask_step, NppiSize size, void *buffer,
                             double *mean, double *deviation, NppStreamContext context);
NppStatus npp_even_histograms(const struct npp_overload *overload, const void *from, int from_step,
                              NppiSize size, int *const *counts, const int *level_counts,
                              const int *lower, const int *upper, void *buffer,
                              NppStreamContext context);
NppStatus npp_even_histogram(const struct npp_overload *overload, const void *from, int from_step,
                             NppiSize size, int *counts, int level_count, int lower, int upper,
                             void *buffer, NppStreamContext context);
NppStatus npp_range_histograms(const struct npp_overload *overload, const void *from, int from_step,
                               NppiSize size, int *const *counts, const void *levels,
                               const int *level_counts, void *buffer, NppStreamContext context);
NppStatus npp_range_histogram(const struct npp_overload *overload, const void *from, int from_step,
                              NppiSize size, int *counts, const void *levels, int level_count,
                              void *buffer, NppStreamContext context);
NppStatus npp_histogram_size(NppiSize size, int level_count, size_t *bytes,
                             NppStreamContext context);
NppStatus npp_histograms_size(NppiSize size, const int *level_counts, size_t *bytes,
                              NppStreamContext context);

/* support.c */
NppStreamContext npp_default_context(void);
void *npp_allocate_image(const struct npp_overload *overload, int width, int height, int *step);
void *npp_allocate_signal(const struct npp_overload *overload, size_t length);
void npp_free(void *start);
