/* Hides the differences between oneDNN 2, whose descriptors are structures, and oneDNN 3, whose
 * descriptors are handles. */
#pragma once

#include <dnnl.h>

#include "shim/libs/cudnn/compute/convolution.h"

typedef dnnl_memory_desc_t layout;

struct onednn_geometry {
    dnnl_dims_t strides, gaps, before, after;
};

#if DNNL_VERSION_MAJOR >= 3

typedef const_dnnl_memory_desc_t layout_view;
#define VIEW(layout) (layout)
#define layout_by_tag dnnl_memory_desc_create_with_tag
#define layout_by_strides dnnl_memory_desc_create_with_strides

static inline void layout_destroy(layout *made)
{
    dnnl_memory_desc_destroy(*made);
}

/* Returns NULL if oneDNN has no code for the convolution. */
static inline dnnl_primitive_desc_t describe_convolution(enum convolution_role result,
                                                         const layout layouts[ROLE_COUNT],
                                                         const struct onednn_geometry *g,
                                                         const_dnnl_primitive_attr_t attributes,
                                                         dnnl_engine_t engine)
{
    layout_view x = layouts[ROLE_X], w = layouts[ROLE_W], y = layouts[ROLE_Y];
    dnnl_primitive_desc_t forward = NULL, backward = NULL;
    dnnl_convolution_forward_primitive_desc_create(
        &forward, engine, dnnl_forward_training, dnnl_convolution_direct, x, w, NULL, y, g->strides,
        g->gaps, g->before, g->after, attributes);
    if (!forward || result == ROLE_Y)
        return forward;
    if (result == ROLE_X)
        dnnl_convolution_backward_data_primitive_desc_create(
            &backward, engine, dnnl_convolution_direct, x, w, y, g->strides, g->gaps, g->before,
            g->after, forward, attributes);
    else
        dnnl_convolution_backward_weights_primitive_desc_create(
            &backward, engine, dnnl_convolution_direct, x, w, NULL, y, g->strides, g->gaps,
            g->before, g->after, forward, attributes);
    dnnl_primitive_desc_destroy(forward);
    return backward;
}

#else

typedef const dnnl_memory_desc_t *layout_view;
#define VIEW(layout) (&(layout))
#define layout_by_tag dnnl_memory_desc_init_by_tag
#define layout_by_strides dnnl_memory_desc_init_by_strides

static inline void layout_destroy(UNUSED layout *made)
{
}

static inline dnnl_primitive_desc_t describe_convolution(enum convolution_role result,
                                                         const layout layouts[ROLE_COUNT],
                                                         const struct onednn_geometry *g,
                                                         const_dnnl_primitive_attr_t attributes,
                                                         dnnl_engine_t engine)
{
    layout_view x = &layouts[ROLE_X], w = &layouts[ROLE_W], y = &layouts[ROLE_Y];
    dnnl_convolution_desc_t operation;
    dnnl_status_t failure;
    if (result == ROLE_Y)
        failure = dnnl_dilated_convolution_forward_desc_init(
            &operation, dnnl_forward_training, dnnl_convolution_direct, x, w, NULL, y, g->strides,
            g->gaps, g->before, g->after);
    else if (result == ROLE_X)
        failure = dnnl_dilated_convolution_backward_data_desc_init(
            &operation, dnnl_convolution_direct, x, w, y, g->strides, g->gaps, g->before, g->after);
    else
        failure = dnnl_dilated_convolution_backward_weights_desc_init(
            &operation, dnnl_convolution_direct, x, w, NULL, y, g->strides, g->gaps, g->before,
            g->after);
    dnnl_primitive_desc_t description;
    if (failure || dnnl_primitive_desc_create(&description, &operation, attributes, engine, NULL))
        return NULL;
    return description;
}

#endif
