/* Attention by PyTorch's flash kernel for the CPU where that has the options, and otherwise by
 * forming the whole matrix of scores. */
#include "attention_math.h"

#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu_backward.h>
#include <ATen/ops/arange.h>

#include <cfloat>

#include "../common/dropout.h"

namespace bridge
{

/* A query that sees no key has an infinite logsumexp, and weights of zero. */
static Tensor softmax_weights(Tensor scores, const Tensor &logsumexp)
{
    Tensor shift = logsumexp.nan_to_num(NAN, INFINITY, INFINITY);
    return scores.sub_(shift.unsqueeze(-1)).exp_();
}

/* Adds up the gradients of the query heads that share a head of keys or values. */
static Tensor sum_shared_heads(const Tensor &gradient, const Tensor &shared)
{
    if (gradient.size(1) == shared.size(1))
        return gradient;
    return gradient.unflatten(1, {shared.size(1), -1}).sum(2);
}

/* The key that is on the first query's diagonal. */
int64_t Attention::diagonal() const
{
    return band.is_from_bottom_right ? key.size(2) - query.size(2) : 0;
}

bool Attention::suits_cpu_flash() const
{
    bool is_causal_or_full = !band.left && (!band.right || (*band.right == 0 && diagonal() == 0));
    return is_causal_or_full && !dropout && !alibi_slopes.defined() &&
           query.size(3) == value.size(3) && query.numel() && key.numel();
}

double Attention::scale_or_default() const
{
    return scale.value_or(1 / std::sqrt(static_cast<double>(query.size(3))));
}

Tensor Attention::with_query_heads(const Tensor &tensor) const
{
    if (tensor.size(1) == query.size(1))
        return tensor;
    return tensor.repeat_interleave(query.size(1) / tensor.size(1), 1);
}

Tensor Attention::scores() const
{
    Tensor scores = query.matmul(with_query_heads(key).mT()).mul_(scale_or_default());
    if (bias.defined())
        scores.add_(bias);
    if (!band.left && !band.right && !alibi_slopes.defined())
        return scores;

    Tensor past_diagonal =
        at::arange(key.size(2)).sub(at::arange(query.size(2)).add(diagonal()).unsqueeze(1));
    if (alibi_slopes.defined())
        scores.sub_(alibi_slopes.unsqueeze(-1).unsqueeze(-1).mul(past_diagonal.abs()));
    if (band.left)
        scores.masked_fill_(past_diagonal.lt(-*band.left), -INFINITY);
    if (band.right)
        scores.masked_fill_(past_diagonal.gt(*band.right), -INFINITY);
    return scores;
}

Tensor Attention::dropout_mask(const Tensor &weights) const
{
    Tensor mask = weights.new_empty(weights.sizes(), c10::kBool);
    draw_mask(mask, 1 - dropout, *generator);
    return mask;
}

Tensor Attention::drop(const Tensor &weights, const Tensor &mask) const
{
    return scale_masked(weights, mask, dropout < 1 ? 1 / (1 - dropout) : 0);
}

Attention::Output Attention::forward() const
{
    if (suits_cpu_flash()) {
        auto [values, logsumexp] = at::_scaled_dot_product_flash_attention_for_cpu(
            query, with_query_heads(key), with_query_heads(value), 0, band.right.has_value(),
            if_defined(bias), scale);
        return {values, logsumexp};
    }
    /* The sum is 0 for a query that sees no key, and otherwise at least 1. */
    Tensor weights = scores();
    Tensor largest = key.size(2) ? weights.amax(-1, /*keepdim=*/true).clamp_min_(-FLT_MAX)
                                 : weights.new_zeros({});
    Tensor sum = weights.sub_(largest).exp_().sum(-1, /*keepdim=*/true);
    if (dropout)
        weights = drop(weights, dropout_mask(weights));
    return {weights.matmul(with_query_heads(value)).div_(sum.clamp_min(1)),
            sum.log().add_(largest).squeeze(-1)};
}

/* It uses the output that it is given and does not compute it again, because ring attention passes
 * the output over all keys with only some of the keys. */
Attention::Gradients Attention::backward(const Output &output, const Output &gradient,
                                         bool needs_bias) const
{
    Tensor keys = with_query_heads(key), values = with_query_heads(value);
    if (suits_cpu_flash() && !needs_bias && !gradient.logsumexp.defined()) {
        auto [of_query, of_keys, of_values] =
            at::_scaled_dot_product_flash_attention_for_cpu_backward(
                gradient.values, query, keys, values, output.values, output.logsumexp, 0,
                band.right.has_value(), if_defined(bias), scale);
        return {of_query, sum_shared_heads(of_keys, key), sum_shared_heads(of_values, value)};
    }

    Tensor weights = softmax_weights(scores(), output.logsumexp), kept_weights = weights;
    Tensor of_weights = gradient.values.matmul(values.mT());
    if (dropout) {
        Tensor mask = dropout_mask(weights);
        of_weights = drop(of_weights, mask);
        kept_weights = drop(weights, mask);
    }
    Tensor row_term = gradient.values.mul(output.values).sum(-1);
    if (gradient.logsumexp.defined())
        row_term.sub_(gradient.logsumexp);
    Tensor of_scores = of_weights.sub_(row_term.unsqueeze(-1)).mul_(weights);
    return {
        of_scores.matmul(keys).mul_(scale_or_default()),
        sum_shared_heads(of_scores.mT().matmul(query).mul_(scale_or_default()), key),
        sum_shared_heads(kept_weights.mT().matmul(gradient.values), value),
        needs_bias ? of_scores.sum_to_size(bias.sizes()) : Tensor(),
    };
}

} // namespace bridge
