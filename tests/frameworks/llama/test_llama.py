"""Tests llama.cpp's CUDA back end, with all layers offloaded, against its own CPU back end."""

import os
import re
import subprocess
from pathlib import Path

import pytest

LLAMA = Path(__file__).resolve().parents[3] / ".deps/llama"
TEXT = "/usr/share/common-licenses/GPL-3"


def run(tool, weights, *arguments, environment):
    command = [LLAMA / f"bin/llama-{tool}", "-m", LLAMA / f"{weights}.gguf", *map(str, arguments)]
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return result


def on_device(tool, weights, *arguments):
    result = run(tool, weights, "-ngl", 99, *arguments, environment={})
    assert re.search(r"offloaded (\d+)/\1 layers", result.stderr)
    assert "CUDA0 model buffer" in result.stderr
    return result


def on_host(tool, weights, *arguments):
    environment = {"CUDA_VISIBLE_DEVICES": "", "OMP_WAIT_POLICY": "passive"}
    result = run(tool, weights, *arguments, environment=environment)
    assert "CUDA0" not in result.stderr
    return result


# The two back ends round quantised activations differently, and that noise takes more text to
# average out.
@pytest.mark.parametrize(("weights", "chunks"), [("F16", 1), ("Q8_0", 6)])
def test_perplexity_is_within_a_hundredth(weights, chunks):
    arguments = ["-f", TEXT, "-c", 256, "-b", 256, "--chunks", chunks, "--no-warmup"]
    ours, theirs = (
        float(re.search(r"PPL = ([\d.]+)", where("perplexity", weights, *arguments).stderr)[1])
        for where in (on_device, on_host)
    )
    assert theirs < 50  # or the model was converted wrongly
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("weights", ["F16", "Q8_0", "Q4_K_M"])
def test_generates_the_same_text(weights):
    arguments = ["-n", 8, "The days of the week are Monday, Tuesday,"]
    text = on_device("simple", weights, *arguments).stdout
    assert "Wednesday, Thursday, Friday" in text
    assert text == on_host("simple", weights, *arguments).stdout
