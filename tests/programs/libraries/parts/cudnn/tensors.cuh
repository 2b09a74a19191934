/* Helpers for the tests of cuDNN: tensors in device memory, and ways to check their values and
 * gradients. */
#pragma once

#include <cudnn.h>
#include <initializer_list>

#include "../device_memory.cuh"

#define DNN_OK(call) EXPECT_EQ(call, CUDNN_STATUS_SUCCESS)
#define BAD(call) EXPECT_EQ(CUDNN_STATUS_CATEGORY(call), CUDNN_STATUS_BAD_PARAM)

static cudnnHandle_t handle;
static const double one = 1, zero = 0;

/* Buffers of ROOM bytes, which is more than any size query in these tests asks for. */
static void *workspace, *reserve_space;
constexpr size_t ROOM = 1 << 20;

inline int draw(int lowest, int highest)
{
    return lowest + (int)(lrand48() % (highest - lowest + 1));
}

enum Layout { NCHW, NHWC, GAPS };

struct Index {
    int n, c, h, w;
};

struct Tensor {
    Index dims, strides;
    cudnnDataType_t type;
    cudnnTensorDescriptor_t desc;
    void *data;

    /* Filled with numbers from -1 to 1. */
    Tensor(Index d, Layout layout = NCHW, cudnnDataType_t type = CUDNN_DATA_DOUBLE)
        : dims(d), type(type)
    {
        int row = layout == GAPS ? 2 * d.w + 1 : d.w;
        strides = {d.c * d.h * row, d.h * row, row, layout == GAPS ? 2 : 1};
        if (layout == NHWC)
            strides = {strides.n, 1, d.w * d.c, d.c};
        DNN_OK(cudnnCreateTensorDescriptor(&desc));
        DNN_OK(cudnnSetTensorNdDescriptor(desc, type, 4, &dims.n, &strides.n));
        CUDA_OK(allocate_operand(&data, sizeof(double) * d.n * strides.n));
        for (int i = 0; i < count(); i++)
            set(i, 2 * drand48() - 1);
    }
    Tensor(const Tensor &) = delete;
    ~Tensor()
    {
        CUDA_OK(cudaFree(data));
        DNN_OK(cudnnDestroyTensorDescriptor(desc));
    }

    /* Elements are numbered in row-major order, whatever the layout. An axis of size 1 broadcasts.
     */
    int count() const
    {
        return dims.n * dims.c * dims.h * dims.w;
    }
    Index index(int i) const
    {
        return {i / dims.w / dims.h / dims.c, i / dims.w / dims.h % dims.c, i / dims.w % dims.h,
                i % dims.w};
    }
    int number(Index at) const
    {
        return ((at.n % dims.n * dims.c + at.c % dims.c) * dims.h + at.h % dims.h) * dims.w +
               at.w % dims.w;
    }
    int offset(int i) const
    {
        Index at = index(i);
        return at.n * strides.n + at.c * strides.c + at.h * strides.h + at.w * strides.w;
    }
    double operator[](int i) const
    {
        return type == CUDNN_DATA_DOUBLE ? fetch((double *)data + offset(i))
                                         : fetch((float *)data + offset(i));
    }
    double operator()(Index at) const
    {
        return (*this)[number(at)];
    }
    void set(int i, double value)
    {
        if (type == CUDNN_DATA_DOUBLE)
            store((double *)data + offset(i), value);
        else
            store((float *)data + offset(i), value);
    }
    void assign(const Tensor &other, double factor = 1)
    {
        for (int i = 0; i < count(); i++)
            set(i, factor * other[i]);
    }
};

#define DESCRIBED(tensor) (tensor).desc, (tensor).data

/* `expected` is an expression in an element's number `i` and its Index `at`. */
#define EXPECT_TENSOR(tensor, expected)                                                            \
    do {                                                                                           \
        CUDA_OK(cudaDeviceSynchronize());                                                          \
        for (int i = 0; i < (tensor).count(); i++) {                                               \
            [[maybe_unused]] Index at = (tensor).index(i);                                         \
            double wanted = (expected), error = (tensor).type == CUDNN_DATA_DOUBLE ? 1e-12 : 1e-4; \
            if (!EXPECT_NEAR((tensor)[i], wanted, error * (1 + fabs(wanted))))                     \
                break;                                                                             \
        }                                                                                          \
    } while (0)

/* The sum of `term(at)` over the elements of `whole` that broadcast from `part`'s element `i`. */
template <typename Term> double sum_into(const Tensor &part, int i, const Tensor &whole, Term term)
{
    double sum = 0;
    for (int j = 0; j < whole.count(); j++)
        if (part.number(whole.index(j)) == i)
            sum += term(whole.index(j));
    return sum;
}

inline double dot(const Tensor &a, const Tensor &b)
{
    double sum = 0;
    CUDA_OK(cudaDeviceSynchronize());
    for (int i = 0; i < a.count(); i++)
        sum += a[i] * b[i];
    return sum;
}

/* Compares `dx` with finite differences of `loss` at some elements of `x`. */
template <typename Loss> void expect_gradient(Tensor &x, const Tensor &dx, Loss loss)
{
    const double step = 1e-6;
    CUDA_OK(cudaDeviceSynchronize());
    for (int i = 0; i < x.count(); i += 1 + x.count() / 40) {
        double kept = x[i];
        x.set(i, kept + step);
        double above = loss();
        x.set(i, kept - step);
        double slope = (above - loss()) / (2 * step);
        x.set(i, kept);
        if (!EXPECT_NEAR(dx[i], slope, 1e-6))
            return;
    }
}

/* For a `forward` that computes y from x, when dx has been computed from dy. */
template <typename Forward>
void expect_gradient(Tensor &x, const Tensor &dx, const Tensor &y, const Tensor &dy,
                     Forward forward)
{
    expect_gradient(x, dx, [&] { return forward(), dot(y, dy); });
}

#define DESCRIPTOR(Kind, name)                                  \
    struct Owner_##name {                                       \
        cudnn##Kind##Descriptor_t owned;                        \
        ~Owner_##name()                                         \
        {                                                       \
            DNN_OK(cudnnDestroy##Kind##Descriptor(owned));      \
        }                                                       \
    } owner_##name;                                             \
    DNN_OK(cudnnCreate##Kind##Descriptor(&owner_##name.owned)); \
    const cudnn##Kind##Descriptor_t name = owner_##name.owned
