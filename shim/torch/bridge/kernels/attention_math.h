/* Scaled dot-product attention and its gradients, with every option of CUDA's fused kernels. */
#pragma once

#include "kernels.h"

namespace bridge
{

/* Which keys a query sees: those from `left` before its diagonal to `right` after it. */
struct Band {
    std::optional<int64_t> left, right;
    /* Whether the diagonal joins the last query to the last key, or the first to the first. */
    bool is_from_bottom_right = false;
};

/* Tensors are batch x heads x positions x features, and are all in float. Keys and values may have
 * fewer heads than queries. */
struct Attention {
    Tensor query, key, value;
    Tensor bias;         /* optional, added to the scores */
    Tensor alibi_slopes; /* optional; broadcasts to batch x heads */
    Band band;
    std::optional<double> scale;
    double dropout = 0;
    std::optional<at::Generator> generator; /* in the same state for both passes */

    struct Output {
        Tensor values;
        Tensor logsumexp; /* batch x heads x positions */
    };
    Output forward() const;

    struct Gradients {
        Tensor query, key, value, bias;
    };
    /* The gradient of `logsumexp` is optional. */
    Gradients backward(const Output &output, const Output &gradient, bool needs_bias) const;

  private:
    int64_t diagonal() const;
    bool suits_cpu_flash() const;
    double scale_or_default() const;
    Tensor with_query_heads(const Tensor &keys_or_values) const;
    Tensor scores() const;
    Tensor dropout_mask(const Tensor &weights) const;
    Tensor drop(const Tensor &weights, const Tensor &mask) const;
};

} // namespace bridge
