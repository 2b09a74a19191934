/* cuDNN's spatial transformer: affine grids, and bilinear sampling at their points. The coordinates
 * -1 and 1 are the centres of the outermost pixels, and the image is zero beyond them. */
#include <math.h>

#include "shim/libs/backend/parallel.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/layer.h"

struct transformer_descriptor {
    struct tensor output; /* of rank 0 until the descriptor is set */
};

static const struct handle_type transformer_descriptor_type = {
    "transformer_descriptor", sizeof(struct transformer_descriptor), free};
CREATE_AND_DESTROY(SpatialTransformer, &transformer_descriptor_type)

cudnnStatus_t
dnn_cudnnSetSpatialTransformerNdDescriptor(cudnnSpatialTransformerDescriptor_t descriptor,
                                           cudnnSamplerType_t sampler, cudnnDataType_t type,
                                           int rank, const int dims[])
{
    struct transformer_descriptor *d = typed_handle_find(&transformer_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &transformer_descriptor_type);
    REQUIRE_OR(CUDNN_LACKS, type != CUDNN_DATA_INT8);
    REQUIRE(sampler == CUDNN_SAMPLER_BILINEAR && dims && AT_MOST(type, CUDNN_DATA_HALF));
    /* cuDNN checks the shape only when it is used. */
    struct tensor output = {.rank = rank};
    for (int axis = 0; axis < MIN(rank, MAX_RANK); axis++)
        output.dims[axis] = dims[axis];
    TRY(element_for(type, &output.type));
    d->output = output;
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t check_output(const struct transformer_descriptor *d)
{
    REQUIRE(d->output.rank > 0);
    REQUIRE_OR(CUDNN_LACKS, d->output.rank == 4);
    return check_extent(&d->output);
}

/* The axes of both tensors are batch, row, column, coordinate and affine term. Each has size 1
 * along the axes that it lacks. */
struct affine_grid {
    struct tensor theta, grid;
    bool forward;
};

static double centre(int64_t pixel, int64_t count)
{
    return count > 1 ? -1 + 2 * (double)pixel / (double)(count - 1) : 0;
}

ROW_FUNCTION(product, IN(in, i, 0) * IN(in, i, 1))

static void run_grid(const void *arguments)
{
    const struct affine_grid *work = arguments;
    int64_t height = work->grid.dims[1], width = work->grid.dims[2];
    struct tensor pixels = tensor_allocate(TENSOR_OF(ELEMENT_F64, 1, height, width, 1, 3));
    for (int64_t i = 0; i < height * width; i++) {
        double *terms = (double *)pixels.data + 3 * i;
        terms[0] = centre(i % width, width);
        terms[1] = centre(i / width, height);
        terms[2] = 1;
    }
    tensor_reduce(work->forward ? &work->grid : &work->theta, OVERWRITE, FOLD_SUM,
                  FORMULA(product, &pixels, work->forward ? &work->theta : &work->grid));
}

static cudnnStatus_t submit_grid(const char *name, bool forward, cudnnHandle_t handle,
                                 cudnnSpatialTransformerDescriptor_t descriptor, const void *theta,
                                 const void *grid)
{
    struct transformer_descriptor *d = typed_handle_find(&transformer_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &transformer_descriptor_type);
    TRY(check_output(d));
    REQUIRE(theta && grid);
    const int64_t *dims = d->output.dims;
    struct affine_grid work = {
        tensor_on_device(TENSOR_OF(d->output.type, dims[0], 1, 1, 2, 3), theta),
        tensor_on_device(TENSOR_OF(d->output.type, dims[0], dims[2], dims[3], 2, 1), grid),
        forward,
    };
    struct libcall call = begin_call(name, handle);
    return libcall_submit(&call, run_grid, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnSpatialTfGridGeneratorForward(cudnnHandle_t handle,
                                                     cudnnSpatialTransformerDescriptor_t descriptor,
                                                     const void *theta, void *grid)
{
    return submit_grid("cudnnSpatialTfGridGeneratorForward", true, handle, descriptor, theta, grid);
}

cudnnStatus_t
dnn_cudnnSpatialTfGridGeneratorBackward(cudnnHandle_t handle,
                                        cudnnSpatialTransformerDescriptor_t descriptor,
                                        const void *dgrid, void *dtheta)
{
    return submit_grid("cudnnSpatialTfGridGeneratorBackward", false, handle, descriptor, dtheta,
                       dgrid);
}

struct grid_sampling {
    struct layer_tensors layer;
    struct tensor grid, dgrid;
    struct blend dgrid_blend;
};

/* The pixels around a point that lie in the image, with their weights and how those change as the
 * point moves. */
struct grid_neighbours {
    int count;
    struct neighbour {
        int64_t offset;
        double weight, slopes[2];
    } list[4];
};

static struct grid_neighbours neighbours_of(const struct tensor *image, const double point[2])
{
    double height = (double)image->dims[2], width = (double)image->dims[3];
    double x_scale = (width - 1) / 2, y_scale = (height - 1) / 2;
    double x = (point[0] + 1) * x_scale, y = (point[1] + 1) * y_scale;
    struct grid_neighbours found = {0};
    for (int corner = 0; corner < 4; corner++) {
        bool right = corner & 1, below = corner & 2;
        double column = floor(x) + right, row = floor(y) + below;
        double across = 1 - fabs(x - column), down = 1 - fabs(y - row);
        if (column >= 0 && column < width && row >= 0 && row < height)
            found.list[found.count++] = (struct neighbour){
                .offset = (int64_t)(row * width + column),
                .weight = across * down,
                .slopes = {(right ? down : -down) * x_scale, (below ? across : -across) * y_scale},
            };
    }
    return found;
}

static double *start_of(const struct tensor *tensor, size_t image)
{
    return (double *)tensor->data + image * tensor->strides[0];
}

/* For this function and the next, `context` is a `struct grid_sampling` of row-major doubles. */
static void sample_image(const void *context, size_t image)
{
    const struct grid_sampling *s = context;
    const struct layer_tensors *l = &s->layer;
    const double *x = start_of(&l->x, image), *grid = start_of(&s->grid, image);
    double *y = start_of(&l->y, image);
    for (int64_t point = 0; point < l->y.strides[1]; point++) {
        struct grid_neighbours near = neighbours_of(&l->x, grid + 2 * point);
        for (int64_t channel = 0; channel < l->x.dims[1]; channel++) {
            double sum = 0;
            for (const struct neighbour *n = near.list; n < near.list + near.count; n++)
                sum += n->weight * x[channel * l->x.strides[1] + n->offset];
            y[channel * l->y.strides[1] + point] = sum;
        }
    }
}

static void unsample_image(const void *context, size_t image)
{
    const struct grid_sampling *s = context;
    const struct layer_tensors *l = &s->layer;
    const double *x = start_of(&l->x, image), *dy = start_of(&l->dy, image);
    double *dx = start_of(&l->dx, image), *dgrid = start_of(&s->dgrid, image);
    for (int64_t point = 0; point < l->dy.strides[1]; point++) {
        struct grid_neighbours near = neighbours_of(&l->x, start_of(&s->grid, image) + 2 * point);
        for (int64_t channel = 0; channel < l->x.dims[1]; channel++) {
            double gradient = dy[channel * l->dy.strides[1] + point];
            for (const struct neighbour *n = near.list; n < near.list + near.count; n++) {
                int64_t pixel = channel * l->x.strides[1] + n->offset;
                dx[pixel] += n->weight * gradient;
                dgrid[2 * point] += n->slopes[0] * x[pixel] * gradient;
                dgrid[2 * point + 1] += n->slopes[1] * x[pixel] * gradient;
            }
        }
    }
}

static void for_each_image(const struct grid_sampling *work, struct grid_sampling *dense,
                           void (*visit)(const void *context, size_t image))
{
    const struct tensor *y = &work->layer.y;
    dense->layer.x = tensor_as_doubles(&work->layer.x);
    dense->grid = tensor_as_doubles(&work->grid);
    parallel_for(y->dims[0], 8.0 * tensor_count_from(y, 1), visit, dense);
}

static void run_forward(const void *arguments)
{
    const struct grid_sampling *work = arguments;
    struct grid_sampling dense = {.layer.y = tensor_doubles(&work->layer.y)};
    for_each_image(work, &dense, sample_image);
    tensor_map(&work->layer.y, work->layer.blend, FORMULA(NULL, &dense.layer.y));
}

static void run_backward(const void *arguments)
{
    const struct grid_sampling *work = arguments;
    struct grid_sampling dense = {
        .layer = {.dy = tensor_as_doubles(&work->layer.dy), .dx = tensor_doubles(&work->layer.dx)},
        .dgrid = tensor_doubles(&work->dgrid),
    };
    tensor_fill(&dense.layer.dx, 0);
    tensor_fill(&dense.dgrid, 0);
    for_each_image(work, &dense, unsample_image);
    tensor_map(&work->layer.dx, work->layer.blend, FORMULA(NULL, &dense.layer.dx));
    tensor_map(&work->dgrid, work->dgrid_blend, FORMULA(NULL, &dense.dgrid));
}

static cudnnStatus_t bind_grid(struct grid_sampling *work,
                               cudnnSpatialTransformerDescriptor_t descriptor, const void *grid)
{
    struct transformer_descriptor *d = typed_handle_find(&transformer_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &transformer_descriptor_type);
    const struct tensor *x = &work->layer.x, *y = &work->layer.y;
    TRY(check_output(d));
    REQUIRE(grid && x->rank == 4 && y->rank == 4);
    REQUIRE(x->dims[0] == y->dims[0] && x->dims[1] == y->dims[1]);
    work->grid = tensor_on_device(TENSOR_OF(y->type, y->dims[0], y->dims[2], y->dims[3], 2), grid);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSpatialTfSamplerForward(cudnnHandle_t handle,
                                               cudnnSpatialTransformerDescriptor_t descriptor,
                                               const void *alpha, cudnnTensorDescriptor_t x_desc,
                                               const void *x, const void *grid, const void *beta,
                                               cudnnTensorDescriptor_t y_desc, void *y)
{
    struct grid_sampling work = {0};
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, y_desc, y));
    TRY(bind_grid(&work, descriptor, grid));
    struct libcall call = begin_call("cudnnSpatialTfSamplerForward", handle);
    return libcall_submit(&call, run_forward, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnSpatialTfSamplerBackward(
    cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t descriptor, const void *alpha,
    cudnnTensorDescriptor_t x_desc, const void *x, const void *beta,
    cudnnTensorDescriptor_t dx_desc, void *dx, const void *dgrid_alpha,
    cudnnTensorDescriptor_t dy_desc, const void *dy, const void *grid, const void *dgrid_beta,
    void *dgrid)
{
    struct grid_sampling work;
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, dy_desc, dy));
    TRY(layer_bind_gradients(&work.layer, dy_desc, dy, dx_desc, dx));
    TRY(bind_grid(&work, descriptor, grid));
    TRY(read_blend(&work.dgrid_blend, &work.grid, dgrid_alpha, dgrid_beta));
    REQUIRE(dgrid);
    work.dgrid = tensor_at(work.grid, dgrid);
    struct libcall call = begin_call("cudnnSpatialTfSamplerBackward", handle);
    return libcall_submit(&call, run_backward, &work, sizeof work);
}
