"""Runs all of PyTorch's table of operators and sample inputs (OpInfo) on the bridge. The entries
that do not match are listed by name, and one that starts to match must be taken off its list."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

RELEASE = ".".join(torch.__version__.split(".")[:2])
WORKER = Path(__file__).parents[1] / "torch/opinfo.py"

# PyTorch has a kernel for these on only one of the two devices, so there is nothing to compare.
# test_cuda_only.py has the attention.
EFFICIENT = "torch.ops.aten._efficient_attention_forward"
FLASH = "torch.ops.aten._flash_attention_forward"
CPU_ONLY = {"sparse.mm.reduce"}
if RELEASE == "2.16":
    CPU_ONLY.add("torch.ops.aten._scaled_dot_product_flash_attention_for_cpu")
ONE_DEVICE_ONLY = {
    "float": {*CPU_ONLY, EFFICIENT, "_softmax_backward_data"},
    "backward": {*CPU_ONLY, EFFICIENT, "_softmax_backward_data"},
    "half": {*CPU_ONLY, EFFICIENT, FLASH},
}

# These entries list only some types of an operator, and its main entry lists the others.
UNLISTED_TYPES = {
    "nn.functional.silu.complex": (
        "accepts float32, accepts float64, accepts float16, accepts bfloat16"
    ),
}
if RELEASE == "2.16":
    UNLISTED_TYPES["bmm.triton_optimized"] = "accepts complex64, accepts complex128"


def mismatches(mode, **variables):
    """The outcome of each entry that does not match, and the share of all that those are."""
    worker = ["env", *(f"{name}={value}" for name, value in variables.items()), sys.executable]
    lines = subprocess.check_output([*worker, WORKER, mode, "--all"], text=True).splitlines()
    records = [json.loads(line) for line in lines if line.startswith("{")]
    compared = [record for record in records if record["outcome"] != "left out"]
    others = [record for record in compared if record["outcome"] != "match"]
    print(f"{mode}: {len(compared) - len(others)} of {len(compared)} match", *others, sep="\n")
    assert len(compared) > 500
    return {record["name"]: record["outcome"] for record in others}, len(others) / len(compared)


@pytest.mark.parametrize(
    ("mode", "streams"),
    [("float", "sync"), ("half", "sync"), ("backward", "sync"), ("backward", "late")],
)
def test_results_match_the_cpu(mode, streams):
    outcomes, share = mismatches(mode, ACCEL_STREAMS=streams)
    assert outcomes == dict.fromkeys(ONE_DEVICE_ONLY[mode], "one device only")
    assert share < 0.01


def test_the_types_that_run_are_those_listed_for_cuda():
    outcomes, _ = mismatches("types")
    floats = "lacks float32, lacks float64, lacks float16, lacks bfloat16"
    assert outcomes == UNLISTED_TYPES | dict.fromkeys(CPU_ONLY, floats)
