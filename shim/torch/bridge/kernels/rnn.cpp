/* The fused cells that nn.LSTMCell and nn.GRUCell use on CUDA. Each takes its gates after the
 * matrix products, and saves in a workspace what its backward pass needs. */
#include <ATen/ops/cat.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>

#include "kernels.h"

namespace bridge
{

namespace
{

/* `side` is "input" or "hidden". */
Tensor biased_gates(const Arguments &arguments, const std::string &side)
{
    Tensor gates = in_math_type(arguments.tensor(side + "_gates"));
    Tensor bias = arguments.tensor(side + "_bias");
    return bias.defined() ? gates.add(bias) : gates;
}

/* The tensors in the type of `model`. Undefined ones stay so. */
Values in_type_of(const Tensor &model, std::initializer_list<Tensor> tensors)
{
    Values converted;
    for (const Tensor &tensor : tensors)
        converted.emplace_back(tensor.defined() ? tensor.to(model.scalar_type()) : tensor);
    return converted;
}

/* The workspace has the four gates after their activations. */
Values lstm_cell(const Arguments &arguments)
{
    Tensor old_cell = arguments.tensor("cx");
    Tensor workspace = biased_gates(arguments, "input").add(biased_gates(arguments, "hidden"));
    std::vector<Tensor> gates = workspace.chunk(4, 1);
    Tensor input = gates[0].sigmoid_(), forget = gates[1].sigmoid_(), candidate = gates[2].tanh_(),
           output = gates[3].sigmoid_();
    Tensor cell = forget.mul(old_cell).addcmul_(input, candidate);
    return in_type_of(old_cell, {output.mul(cell.tanh()), cell, workspace});
}

Values lstm_cell_backward(const Arguments &arguments)
{
    Tensor old_cell = arguments.tensor("cx");
    Tensor of_hidden = in_math_type(arguments.tensor("grad_hy"));
    Tensor of_cell = in_math_type(arguments.tensor("grad_cy"));
    if (!of_hidden.defined() && !of_cell.defined())
        return {Tensor(), Tensor(), Tensor()};

    std::vector<Tensor> gates = in_math_type(arguments.tensor("workspace")).chunk(4, 1);
    Tensor input = gates[0], forget = gates[1], candidate = gates[2], output = gates[3];
    Tensor squashed_cell = in_math_type(arguments.tensor("cy")).tanh();
    if (!of_hidden.defined())
        of_hidden = of_cell.new_zeros(of_cell.sizes());
    Tensor through_hidden = at::tanh_backward(of_hidden.mul(output), squashed_cell);
    of_cell = of_cell.defined() ? through_hidden.add_(of_cell) : through_hidden;
    Tensor of_gates = at::cat({at::sigmoid_backward(of_cell.mul(candidate), input),
                               at::sigmoid_backward(of_cell.mul(old_cell), forget),
                               at::tanh_backward(of_cell.mul(input), candidate),
                               at::sigmoid_backward(of_hidden.mul(squashed_cell), output)},
                              1);
    return in_type_of(old_cell, {of_gates, of_cell.mul(forget),
                                 arguments.flag("has_bias") ? of_gates.sum(0) : Tensor()});
}

/* The workspace has the three gates after their activations, the old state, and the hidden side of
 * the candidate gate. */
Values gru_cell(const Arguments &arguments)
{
    Tensor old_state = in_math_type(arguments.tensor("hx"));
    std::vector<Tensor> input = biased_gates(arguments, "input").chunk(3, 1);
    std::vector<Tensor> hidden = biased_gates(arguments, "hidden").chunk(3, 1);
    Tensor reset = input[0].add(hidden[0]).sigmoid_(), update = input[1].add(hidden[1]).sigmoid_();
    Tensor candidate = input[2].addcmul(reset, hidden[2]).tanh_();
    return in_type_of(arguments.tensor("hx"),
                      {candidate.addcmul(update, old_state.sub(candidate)),
                       at::cat({reset, update, candidate, old_state, hidden[2]}, 1)});
}

Values gru_cell_backward(const Arguments &arguments)
{
    Tensor of_state = in_math_type(arguments.tensor("grad_hy"));
    std::vector<Tensor> saved = in_math_type(arguments.tensor("workspace")).chunk(5, 1);
    Tensor reset = saved[0], update = saved[1], candidate = saved[2], old_state = saved[3],
           hidden_candidate = saved[4];
    Tensor of_old_state = of_state.mul(update);
    Tensor of_update = at::sigmoid_backward(of_state.mul(old_state.sub(candidate)), update);
    Tensor of_candidate = at::tanh_backward(of_state.sub(of_old_state), candidate);
    Tensor of_reset = at::sigmoid_backward(of_candidate.mul(hidden_candidate), reset);
    Tensor of_input = at::cat({of_reset, of_update, of_candidate}, 1);
    Tensor of_hidden = at::cat({of_reset, of_update, of_candidate.mul(reset)}, 1);
    bool has_bias = arguments.flag("has_bias");
    return in_type_of(arguments.tensor("grad_hy"),
                      {of_input, of_hidden, of_old_state, has_bias ? of_input.sum(0) : Tensor(),
                       has_bias ? of_hidden.sum(0) : Tensor()});
}

} // namespace

OwnKernels rnn_kernels()
{
    return {
        {"_thnn_fused_lstm_cell", lstm_cell},
        {"_thnn_fused_lstm_cell_backward_impl", lstm_cell_backward},
        {"_thnn_fused_gru_cell", gru_cell},
        {"_thnn_fused_gru_cell_backward", gru_cell_backward},
    };
}

} // namespace bridge
