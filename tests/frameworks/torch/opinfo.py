"""Compares entries of PyTorch's OpInfo database between CUDA and the CPU.

usage: opinfo.py float|half|backward|types [--all] [NAME...]

Without --all, half and backward stop after a seeded draw of entries. The mode `types` compares no
values: it checks that each entry runs in just the types that the table lists for CUDA.

Prints a line of JSON for each entry. It is a process of its own because importing the table changes
PyTorch's settings.
"""

import contextlib
import functools
import itertools
import json
import random
import sys
import warnings

import torch
from torch.testing._internal.common_dtype import all_types_and_complex_and
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

SAMPLES = 3
SEEDED_ENTRIES = 100
ALL_TYPES = all_types_and_complex_and(torch.bool, torch.half, torch.bfloat16, torch.complex32)
# The tolerances of test_compare_cpu in PyTorch's own suite, and what that suite commonly allows for
# half precision.
TOLERANCES = {"float": 1e-3, "backward": 1e-3, "half": 1e-2}

# PyTorch's two back ends save different statistics here, on any GPU.
KNOWN_TO_DIFFER = {"native_batch_norm", "_native_batch_norm_legit"}


class RandomnessDetector(TorchDispatchMode):
    """Notices random operations as they run, since OpInfo restores the generator afterwards."""

    drew = False

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        before = torch.get_rng_state()
        result = function(*args, **(kwargs or {}))
        self.drew |= not torch.equal(before, torch.get_rng_state())
        return result


def to_cpu(value, widen):
    if isinstance(value, torch.Tensor):
        copy = value.detach().cpu()
        if value.layout == torch.strided and not value.is_conj():  # as_strided looks past the view
            storage = value.untyped_storage().cpu()
            copy = copy.new_empty(0).set_(
                storage, value.storage_offset(), value.shape, value.stride()
            )
        copy = copy.float() if widen and copy.dtype == torch.half else copy
        return copy.requires_grad_(value.requires_grad)
    if isinstance(value, (str, torch.device)) and str(value).startswith("cuda"):
        return "cpu"
    return torch.float if widen and value is torch.half else value


def call(op, sample, operands, backward):
    first, args, kwargs = operands
    result = sample.output_process_fn_grad(op(first, *args, **kwargs))
    if not backward:
        return result
    inputs, outputs = (
        [t for t in tree_leaves(tree) if isinstance(t, torch.Tensor) and t.requires_grad]
        for tree in (operands, result)
    )
    if not outputs:
        return result
    weights = [torch.linspace(0.5, 1.5, t.numel()).reshape(t.shape).to(t) for t in outputs]
    return torch.autograd.grad(outputs, inputs, weights, allow_unused=True)


def on_cpu(op, sample, operands, backward):
    if op.name.startswith("jiterator"):  # only CUDA has these operators
        first, args, kwargs = tree_map(lambda v: v.numpy() if torch.is_tensor(v) else v, operands)
        return tree_map(torch.as_tensor, op.ref(first, *args, **kwargs))
    return call(op, sample, operands, backward)


def rounded_like(results):
    dtypes = (t.dtype for t in tree_leaves(results) if torch.is_tensor(t))
    return lambda tensor: tensor.to(next(dtypes))


def compare(op, mode, widen):
    dtype, backward = torch.half if mode == "half" else torch.float, mode == "backward"
    compared = 0
    samples = op.sample_inputs("cuda", dtype, requires_grad=backward)
    for sample in itertools.islice(samples, SAMPLES):
        # without a stable sort, ties could go either way
        if op.name in ("sort", "argsort") and not sample.args:
            sample.kwargs["stable"] = True
        operands = (sample.input, sample.args, sample.kwargs)
        copies = tree_map(functools.partial(to_cpu, widen=widen), operands)
        try:
            with RandomnessDetector() as detector:
                expected = on_cpu(op, sample, copies, backward)
        except RuntimeError:
            return "one device only"
        try:
            actual = call(op, sample, operands, backward)
        except NotImplementedError:
            return "one device only"
        if widen:
            expected = tree_map_only(torch.Tensor, rounded_like(actual), expected)
        torch.cuda.synchronize()
        if detector.drew or "empty" in op.name:
            continue
        compared += 1
        if not isinstance(expected, (str, type(None))):
            torch.testing.assert_close(
                actual,
                expected,
                rtol=TOLERANCES[mode],
                atol=TOLERANCES[mode],
                equal_nan=True,
                check_device=False,
            )
    return "match" if compared else "left out"


def judge(op, mode):
    """In half, the two devices round at different steps, so the CPU's float is a second opinion."""
    if mode == "types":
        return judge_types(op)
    if mode == "half":
        with contextlib.suppress(AssertionError):
            if compare(op, mode, widen=False) == "match":
                return "match"
    return compare(op, mode, widen=mode == "half")


def has_elements(sample):
    operands = tree_leaves((sample.input, sample.args, sample.kwargs))
    return all(tensor.numel() for tensor in operands if torch.is_tensor(tensor))


def samples_that_run(op, dtype, requires_grad=False):
    """Whether each sample runs. Kernels check no types for empty tensors, so those are left out."""
    try:
        samples = op.sample_inputs("cuda", dtype, requires_grad=requires_grad)
        for sample in filter(has_elements, samples):
            try:
                op(sample.input, *sample.args, **sample.kwargs)
                yield True
            except Exception:
                yield False
    except Exception:  # the table cannot make samples in this type
        yield False


def judge_types(op):
    """As in PyTorch's own test_dtypes: some sample must run in each listed type, and some must fail
    in each of the others. That test asks for gradients, so the table leaves out a type that only
    autograd refuses. Complex half is not listed for most entries that have it."""
    wrong = []
    for dtype in ALL_TYPES:
        name = str(dtype).removeprefix("torch.")
        if op.supports_dtype(dtype, "cuda"):
            if not any(samples_that_run(op, dtype)):
                wrong.append(f"lacks {name}")
        elif dtype != torch.complex32 and all(samples_that_run(op, dtype)):
            may_have_gradients = dtype.is_floating_point or dtype.is_complex
            if all(samples_that_run(op, dtype, op.supports_autograd and may_have_gradients)):
                wrong.append(f"accepts {name}")
    return ", ".join(wrong) or "match"


def entries(mode, is_sampled):
    if mode == "types":
        # NVRTC would compile the first for each type. The samples of the others ignore the type.
        skipped = "jiterator", "torch._scaled_mm", "broadcast_shapes"
        return [op for op in op_db if not op.name.startswith(skipped)]
    usable = {
        "float": lambda op: op.supports_dtype(torch.float, "cuda"),
        "half": lambda op: op.supports_dtype(torch.half, "cuda"),
        "backward": lambda op: op.supports_autograd
        and torch.float in op.supported_backward_dtypes("cuda"),
    }[mode]
    chosen = [op for op in op_db if usable(op)]
    if is_sampled:
        chosen = [op for op in chosen if op.name not in KNOWN_TO_DIFFER]
        random.Random(0).shuffle(chosen)
    return chosen


def main():
    mode, names = sys.argv[1], [word for word in sys.argv[2:] if word != "--all"]
    is_sampled = mode in ("half", "backward") and "--all" not in sys.argv
    warnings.simplefilter("ignore")
    ops = [op for op in entries(mode, is_sampled) if not names or op.full_name in names]
    counted = 0
    for op in ops:
        if is_sampled and counted == SEEDED_ENTRIES:
            break
        try:
            outcome, why = judge(op, mode), ""
        except AssertionError as error:
            outcome = "known to differ" if op.name in KNOWN_TO_DIFFER else "differs"
            why = str(error)
        except Exception as error:
            outcome, why = "error", str(error)
        counted += outcome not in ("left out", "one device only")
        print(json.dumps({"name": op.full_name, "outcome": outcome, "why": why[:400]}), flush=True)
        torch.cuda.synchronize()  # a fault on the device ends the run


if __name__ == "__main__":
    main()
