"""Tests GCC's OpenMP and OpenACC offloading, whose PTX libgomp links through the driver."""

import os
import subprocess
from pathlib import Path

import pytest

OUTPUTS = {
    "where": "device",
    "reduction": "499500",
    "atomics": "500 999",
    "recursion": "5 0 15",
    "library": "8.803270",
    "openacc": "499500",
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """GCC offloads either OpenMP or OpenACC in one program, never both."""
    folder = tmp_path_factory.mktemp("offload")
    flags = [
        "-O2",
        "-foffload=nvptx-none",
        # GCC would have any ptxas on PATH check its work for sm_35, which CUDA 12 dropped.
        "-foffload-options=-Wa,--no-verify -lm",
        "-fcf-protection=none",
        "-fno-stack-protector",
        "-no-pie",
    ]
    source = Path(__file__).with_name("openmp_sample.c")
    for model in ("openmp", "openacc"):
        command = ["gcc-12", f"-f{model}", *flags, source, "-o", folder / model, "-lm"]
        subprocess.run(command, check=True)
    return folder


@pytest.mark.parametrize("engine", ["interp", "jit"])
@pytest.mark.parametrize("case", OUTPUTS)
def test_runs_on_the_device(samples, case, engine):
    sample = samples / ("openacc" if case == "openacc" else "openmp")
    environment = os.environ | {"ACCEL_ENGINE": engine, "OMP_TARGET_OFFLOAD": "mandatory"}
    run = subprocess.run(
        [sample, case], env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    assert (run.returncode, run.stdout.strip(), run.stderr) == (0, OUTPUTS[case], "")
