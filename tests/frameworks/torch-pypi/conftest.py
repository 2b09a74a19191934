"""What the tests of PyPI's wheels share: running a program under an accel-run of its own."""

import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest

ACCEL_RUN = Path(__file__).parents[3] / "build/accel-run"

Run = Callable[..., subprocess.CompletedProcess[str]]


def environment_outside_run() -> dict[str, str]:
    """Without it, a program that is meant to fail would fail the run that pytest is in."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("ACCEL_") and name != "LD_PRELOAD"
    }


@pytest.fixture
def run() -> Run:
    """Runs a command, or Python source after `import torch`, and checks its exit status."""

    def run(program: str | list[str], *options: str, status: int = 0, **variables: str):
        if isinstance(program, str):
            program = [sys.executable, "-c", f"import torch\n{textwrap.dedent(program)}"]
        outside = ["env", "-u", "ACCEL_DISABLE", *(f"{k}={v}" for k, v in variables.items())]
        result = subprocess.run(
            [*outside, ACCEL_RUN, *options, *program],
            env=environment_outside_run() | {"ACCEL_DISABLE": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
