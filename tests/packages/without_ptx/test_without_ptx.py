"""Wheels that have only machine code. A run and --inspect both name a build that works."""

import subprocess
from pathlib import Path

import pytest

ACCEL_RUN = Path(__file__).parents[3] / "build/accel-run"
CURES = {"faiss": "faiss-gpu==1.15.1", "onnxruntime": "onnxruntime-gpu==1.23.2"}


def accel_run(package, *arguments):
    """The fixture's own method wants a report, and faiss aborts before there is one."""
    environment = {"HOME": package.home, "PATH": f"{package.environment}/bin:/usr/bin:/bin"}
    command = [ACCEL_RUN, *arguments]
    return subprocess.run(
        command, env=environment, cwd=package.home, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("name", CURES)
def test_a_run_fails_with_the_cure(package, name):
    result = accel_run(package, "python", package.folder.parent / name / "job.py")
    assert result.returncode != 0
    assert CURES[name] in result.stderr


@pytest.mark.parametrize("name", CURES)
def test_inspect_says_the_same(package, name):
    result = accel_run(package, "--inspect", name)
    assert result.returncode == 1
    assert CURES[name] in result.stdout
    assert f"\n{name} will not run" in result.stdout
