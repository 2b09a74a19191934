/* The operators of CUDA's three fused attentions: flash, memory-efficient and cuDNN's. They differ
 * in their layouts and in the names of their arguments, and all compute with attention_math.h.
 * Results have the strides of PyTorch's meta kernels, which torch.compile checks. */
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/full.h>

#include "attention_math.h"

namespace bridge
{

namespace
{

enum class Family { flash, efficient, cudnn };

/* The order of a batch's dimensions, after the first. */
enum class Order { heads_first, positions_first };

/* The values of the efficient kernel's custom_mask_type. */
enum MaskType { NO_MASK, CAUSAL_FROM_TOP_LEFT, CAUSAL_FROM_BOTTOM_RIGHT };

constexpr int64_t EFFICIENT_LOGSUMEXP_ALIGNMENT = 32, EFFICIENT_BIAS_ALIGNMENT = 16;

int64_t round_up(int64_t count, int64_t step)
{
    return (count + step - 1) / step * step;
}

int64_t element(const Tensor &integers, int64_t index)
{
    return integers[index].item().toLong();
}

/* In float, with adjacent features, as the CPU's flash kernel needs. */
Tensor prepared(const Tensor &tensor)
{
    Tensor wide = in_math_type(tensor);
    return wide.stride(-1) == 1 ? wide : wide.contiguous();
}

/* The arguments of a forward or a backward call. Its batch is split into parts: the whole batch if
 * it is rectangular, and each sequence if sequences of different lengths are packed end to end. */
class FusedCall
{
  public:
    FusedCall(const Arguments &arguments, Family family, Order order)
        : arguments(arguments), family(family), order(order), query(arguments.tensor("query")),
          key(arguments.tensor("key")), value(arguments.tensor("value")),
          bias(either("attn_bias", "bias")), query_starts(either("cum_seq_q", "cu_seqlens_q")),
          key_starts(either("cum_seq_k", "cu_seqlens_k")),
          key_counts(either("seqused_k", "seqlen_k"))
    {
        check_inputs();
    }

    const Arguments &arguments;
    const Family family;
    const Order order;
    const Tensor query, key, value, bias, query_starts, key_starts, key_counts;

    Tensor either(std::string_view name, std::string_view other_name) const
    {
        return arguments[name].isNone() ? arguments.tensor(other_name) : arguments.tensor(name);
    }

    bool is_packed() const
    {
        return query_starts.defined() && query_starts.numel();
    }

    int64_t part_count() const
    {
        return is_packed() ? query_starts.numel() - 1 : 1;
    }

    /* A view of a whole tensor as batch x heads x positions x features. */
    Tensor heads_first(const Tensor &tensor) const
    {
        if (tensor.dim() == 3)
            return tensor.unsqueeze(0).transpose(1, 2);
        return order == Order::heads_first ? tensor : tensor.transpose(1, 2);
    }

    /* The same for one part of a tensor that has a position for each query, or for each key. */
    Tensor queries_of(const Tensor &tensor, int64_t part) const
    {
        return is_packed() ? heads_first(tensor).slice(2, element(query_starts, part),
                                                       element(query_starts, part + 1))
                           : heads_first(tensor);
    }

    Tensor keys_of(const Tensor &tensor, int64_t part) const
    {
        if (!is_packed())
            return heads_first(tensor);
        if (Tensor pages = arguments.tensor("block_table"); pages.defined())
            return heads_first(tensor.index_select(0, pages[part].clamp_min(0)).flatten(0, 1))
                .slice(2, 0, key_count(part));
        return heads_first(tensor).narrow(2, element(key_starts, part), key_count(part));
    }

    Tensor new_logsumexp() const
    {
        Tensor all = heads_first(query);
        int64_t batch = all.size(0), heads = all.size(1), positions = all.size(2);
        auto zeros = [&](c10::IntArrayRef sizes) { return query.new_zeros(sizes, c10::kFloat); };
        if (family == Family::efficient)
            return zeros({is_packed() ? part_count() : batch, heads,
                          round_up(longest_query(), EFFICIENT_LOGSUMEXP_ALIGNMENT)});
        if (is_packed())
            return zeros({heads, positions});
        return family == Family::cudnn ? zeros({batch, heads, positions, 1})
                                       : zeros({batch, heads, positions});
    }

    /* A view of one part of a tensor with that layout, as batch x heads x positions. */
    Tensor logsumexp_of(const Tensor &tensor, int64_t part) const
    {
        int64_t positions = queries_of(query, part).size(2);
        if (!is_packed())
            return (tensor.dim() == 4 ? tensor.squeeze(3) : tensor).narrow(2, 0, positions);
        if (family == Family::efficient)
            return tensor.narrow(0, part, 1).narrow(2, 0, positions);
        return tensor.unsqueeze(0).narrow(2, element(query_starts, part), positions);
    }

    int64_t longest_query() const
    {
        return is_packed() ? arguments.integer("max_q", arguments.integer("max_seqlen_q", 0))
                           : heads_first(query).size(2);
    }

    int64_t longest_key() const
    {
        int64_t all = heads_first(key).size(2);
        return is_packed() ? arguments.integer("max_k", arguments.integer("max_seqlen_k", all))
                           : all;
    }

    /* A result like `model`, but for its number of features. */
    Tensor new_result(const Tensor &model, int64_t features) const
    {
        Tensor result = new_empty_result(model, features);
        return is_packed() ? result.zero_() : result; /* the sequences may leave gaps */
    }

    double dropout() const
    {
        return arguments["dropout_p"].toOptional<double>().value_or(0);
    }

    Attention attention(int64_t part, const std::optional<at::Generator> &generator) const
    {
        Tensor slopes = arguments.tensor("alibi_slopes");
        return {
            .query = prepared(queries_of(query, part)),
            .key = prepared(keys_of(key, part)),
            .value = prepared(keys_of(value, part)),
            .bias = in_math_type(bias),
            .alibi_slopes =
                slopes.defined() && is_packed() && slopes.dim() == 2 ? slopes[part] : slopes,
            .band = band(),
            .scale = arguments["scale"].toOptional<double>(),
            .dropout = dropout(),
            .generator = generator,
        };
    }

  private:
    Tensor new_empty_result(const Tensor &model, int64_t features) const
    {
        std::vector<int64_t> sizes = model.sizes().vec();
        sizes.back() = features;
        bool follows_model = family != Family::efficient;
        if (follows_model && features == model.size(-1))
            return at::empty_like(model);
        if (order == Order::positions_first || model.dim() == 3 ||
            (follows_model && model.stride(1) >= model.stride(2)))
            return model.new_empty(sizes);
        std::swap(sizes[1], sizes[2]);
        return model.new_empty(sizes).transpose(1, 2);
    }

    int64_t key_count(int64_t part) const
    {
        return key_counts.defined() ? element(key_counts, part)
                                    : element(key_starts, part + 1) - element(key_starts, part);
    }

    Band band() const
    {
        Band band;
        int64_t mask_type = arguments.integer("custom_mask_type", NO_MASK);
        band.is_from_bottom_right =
            family == Family::flash || mask_type == CAUSAL_FROM_BOTTOM_RIGHT;
        if (int64_t left = arguments.integer("window_size_left", -1); left >= 0)
            band.left = left;
        if (int64_t right = arguments.integer("window_size_right", -1); right >= 0)
            band.right = right;
        if (int64_t window = arguments.integer("window_size", 0); window > 0)
            band.left = window - 1;
        if (arguments.flag("is_causal") || mask_type != NO_MASK)
            band.right = 0;
        return band;
    }

    void check_inputs() const
    {
        constexpr int64_t flash_most_features = 256, flash_feature_step = 8;
        ScalarType type = query.scalar_type();
        bool is_half = type == c10::kHalf || type == c10::kBFloat16;
        TORCH_CHECK(
            is_half || (family == Family::efficient && type == c10::kFloat), "This fused ",
            "attention supports only fp16 and bf16, or also fp32 if it is the efficient one");
        TORCH_CHECK(key.scalar_type() == type && value.scalar_type() == type,
                    "query, key and value must have the same dtype");
        TORCH_CHECK(family != Family::flash || (query.size(-1) <= flash_most_features &&
                                                query.size(-1) % flash_feature_step == 0),
                    "FlashAttention needs a head dimension that is a multiple of 8, up to 256");
        if (arguments.flag("return_debug_mask"))
            refuse("attention's debug mask");
        if (!is_packed() && (key_counts.defined() || arguments.tensor("block_table").defined()))
            refuse("attention with a count of keys for each sequence, but no packing");
    }
};

/* The forward pass. */

struct ForwardResults {
    Tensor output, logsumexp;
    Tensor seed, offset; /* from which the backward pass draws the same dropout */
};

ForwardResults attend(const FusedCall &call)
{
    const std::optional<at::Generator> &generator = call.arguments.generator;
    auto seed = static_cast<int64_t>(generator ? generator->current_seed() >> 1 : 0);
    ForwardResults results = {call.new_result(call.query, call.value.size(-1)),
                              call.new_logsumexp()};
    if (call.family == Family::flash) {
        results.seed = at::full({2}, seed, c10::kLong).view(c10::kUInt64);
        results.offset = at::full({}, 0, c10::kLong).view(c10::kUInt64);
    } else {
        results.seed = at::full({}, seed, c10::kLong);
        results.offset = at::full({}, 0, c10::kLong);
    }

    at::Generator dropout_generator = at::detail::createCPUGenerator(seed);
    for (int64_t part = 0; part < call.part_count(); part++) {
        Attention::Output output = call.attention(part, dropout_generator).forward();
        call.queries_of(results.output, part).copy_(output.values);
        call.logsumexp_of(results.logsumexp, part).copy_(output.logsumexp);
    }
    if (call.family == Family::efficient && !call.arguments.flag("compute_log_sumexp"))
        results.logsumexp =
            results.logsumexp.new_empty({results.logsumexp.size(0), results.logsumexp.size(1), 0});
    return results;
}

Values flash_sdpa(const Arguments &arguments)
{
    FusedCall call(arguments, Family::flash, Order::heads_first);
    auto [output, logsumexp, seed, offset] = attend(call);
    return {output,
            logsumexp,
            Tensor(),
            Tensor(),
            call.longest_query(),
            call.longest_key(),
            seed,
            offset,
            output.new_empty({0})};
}

Values flash_forward(const Arguments &arguments)
{
    auto [output, logsumexp, seed, offset] =
        attend(FusedCall(arguments, Family::flash, Order::positions_first));
    return {output, logsumexp, seed, offset, output.new_empty({0})};
}

Values efficient_sdpa(const Arguments &arguments)
{
    auto [output, logsumexp, seed, offset] =
        attend(FusedCall(arguments, Family::efficient, Order::heads_first));
    return {output, logsumexp, seed, offset};
}

Values efficient_forward(const Arguments &arguments)
{
    FusedCall call(arguments, Family::efficient, Order::positions_first);
    auto [output, logsumexp, seed, offset] = attend(call);
    return {output, logsumexp, seed, offset, call.longest_query(), call.longest_key()};
}

Values cudnn_forward(const Arguments &arguments)
{
    FusedCall call(arguments, Family::cudnn, Order::heads_first);
    auto [output, logsumexp, seed, offset] = attend(call);
    auto copy = [](const Tensor &starts) { return starts.defined() ? starts.clone() : starts; };
    return {output,
            logsumexp,
            copy(call.query_starts),
            copy(call.key_starts),
            call.longest_query(),
            call.longest_key(),
            seed,
            offset,
            Tensor()};
}

template <Family family> Values forward_in_place(const Arguments &arguments)
{
    ForwardResults results = attend(FusedCall(arguments, family, Order::positions_first));
    arguments.tensor("out").copy_(results.output);
    return {results.logsumexp};
}

/* The backward pass. */

Tensor new_bias_gradient(const Tensor &bias)
{
    std::vector<int64_t> sizes = bias.sizes().vec();
    sizes.back() = round_up(sizes.back(), EFFICIENT_BIAS_ALIGNMENT);
    return bias.new_zeros(sizes).narrow(-1, 0, bias.size(-1));
}

bool needs_bias_gradient(const FusedCall &call)
{
    const IValue &mask = call.arguments["grad_input_mask"];
    return call.bias.defined() &&
           (mask.isNone() ? call.arguments.flag("bias_requires_grad") : mask.toBoolList().get(3));
}

template <Family family, Order order> Values attention_backward(const Arguments &arguments)
{
    FusedCall call(arguments, family, order);
    std::optional<at::Generator> generator;
    if (call.dropout())
        generator = at::detail::createCPUGenerator(
            element(call.either("philox_seed", "rng_state").view(c10::kLong).flatten(), 0));

    bool needs_bias = needs_bias_gradient(call);
    auto like = [&](const Tensor &input) { return call.new_result(input, input.size(-1)); };
    Attention::Gradients all = {like(call.query), like(call.key), like(call.value),
                                needs_bias ? new_bias_gradient(call.bias) : Tensor()};
    Tensor of_logsumexp = arguments.tensor("grad_logsumexp");
    for (int64_t part = 0; part < call.part_count(); part++) {
        Attention::Output output = {prepared(call.queries_of(arguments.tensor("out"), part)),
                                    call.logsumexp_of(arguments.tensor("logsumexp"), part)};
        Attention::Output of_output = {
            prepared(call.queries_of(call.either("grad_out", "grad_out_"), part)),
            of_logsumexp.defined() ? call.logsumexp_of(of_logsumexp, part) : Tensor()};
        Attention::Gradients gradients =
            call.attention(part, generator).backward(output, of_output, needs_bias);
        call.queries_of(all.query, part).copy_(gradients.query);
        call.keys_of(all.key, part).copy_(gradients.key);
        call.keys_of(all.value, part).copy_(gradients.value);
        if (needs_bias)
            all.bias.add_(gradients.bias);
    }
    if (family == Family::efficient)
        return {all.query, all.key, all.value, all.bias};
    return {all.query, all.key, all.value};
}

} // namespace

OwnKernels attention_kernels()
{
    using enum Family;
    using enum Order;
    return {
        {"_scaled_dot_product_flash_attention", flash_sdpa, {""}, "dropout_p"},
        {"_scaled_dot_product_efficient_attention", efficient_sdpa, {""}, "dropout_p"},
        {"_scaled_dot_product_cudnn_attention", cudnn_forward, {""}, "dropout_p"},
        {"_flash_attention_forward", flash_forward, {""}, "dropout_p"},
        {"_efficient_attention_forward", efficient_forward, {""}, "dropout_p"},
        {"_cudnn_attention_forward", cudnn_forward, {""}, "dropout_p"},
        {"_flash_attention_forward_no_dropout_inplace", forward_in_place<flash>},
        {"_cudnn_attention_forward_no_dropout_inplace", forward_in_place<cudnn>},
        {"_scaled_dot_product_flash_attention_backward", attention_backward<flash, heads_first>},
        {"_scaled_dot_product_efficient_attention_backward",
         attention_backward<efficient, heads_first>},
        {"_scaled_dot_product_cudnn_attention_backward", attention_backward<cudnn, heads_first>},
        {"_flash_attention_backward", attention_backward<flash, positions_first>},
        {"_efficient_attention_backward", attention_backward<efficient, positions_first>},
        {"_cudnn_attention_backward", attention_backward<cudnn, heads_first>},
    };
}

} // namespace bridge
