"""Triton's and torch.compile's kernels for Hopper and Blackwell."""

import sys
from pathlib import Path

import pytest

KERNELS = [sys.executable, str(Path(__file__).with_name("tensor_core_kernels.py"))]
CASES = ["pointers", "descriptors", "specialised_warps", "attention", "block_scales"]


@pytest.mark.parametrize("arch", ["sm_90", "sm_100"])
def test_triton_matches_the_cpu_and_raises_no_finding(run, arch):
    run([*KERNELS, *CASES], "--arch", arch, "--check=memory,race,init,sync")


@pytest.mark.parametrize("arch", ["sm_90", "sm_100"])
def test_autotuned_templates_match_the_cpu(run, arch):
    run([*KERNELS, "autotuned"], "--arch", arch)


def test_block_scaled_mma_matches_the_cpu(run):
    run([*KERNELS, "block_scales"], "--arch", "sm_120")
