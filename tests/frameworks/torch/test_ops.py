"""Tests PyTorch's own table of operators and sample inputs (OpInfo), on CUDA against the CPU."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

# The entries that do not match in float. One that starts to match must be taken off the list.
KNOWN_OUTCOMES = {
    "_native_batch_norm_legit": "known to differ",
    "native_batch_norm": "known to differ",
    "_softmax_backward_data": "one device only",
    "sparse.mm.reduce": "one device only",
    "torch.ops.aten._efficient_attention_forward": "one device only",
}


def outcomes(mode):
    worker = [sys.executable, Path(__file__).with_name("opinfo.py"), mode]
    lines = subprocess.check_output(worker, text=True).splitlines()
    records = [json.loads(line) for line in lines if line.startswith("{")]
    print(*(record for record in records if record["outcome"] != "match"), sep="\n")
    return [(record["name"], record["outcome"]) for record in records]


def test_every_entry_in_float():
    compared = [(name, outcome) for name, outcome in outcomes("float") if outcome != "left out"]
    assert {name: outcome for name, outcome in compared if outcome != "match"} == KNOWN_OUTCOMES
    assert len(compared) == 650


@pytest.mark.parametrize("mode", ["half", "backward"])
def test_a_seeded_hundred(mode):
    assert sum(outcome == "match" for _, outcome in outcomes(mode)) == 100
