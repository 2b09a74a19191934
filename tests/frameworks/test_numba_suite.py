"""Runs a seeded sample of numba-cuda's own GPU tests. TEST_SEED and TEST_COUNT draw another."""

import json
import os
import subprocess
import sys
from pathlib import Path

SEED = os.environ.get("TEST_SEED", "1")
COUNT = int(os.environ.get("TEST_COUNT", "300"))

IPC = "numba-cuda 0.30.4 reads a field of CUipcMemHandle that cuda-bindings 13.5.1 does not have"

# Tests that fail here, each with its reason. One that starts to pass must be taken off the list.
KNOWN_FAILURES = {
    "cudapy/test_ipc.py::TestIpcMemory::test_ipc_handle": IPC,
    "cudapy/test_ipc.py::TestIpcStaged::test_staged": IPC,
}


def test_only_the_known_failures(tmp_path: Path) -> None:
    log = tmp_path / "verdicts.json"
    command = [
        *(sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"),
        *("--import-mode=importlib", "-o", "consider_namespace_packages=true"),
        *("-p", "numba_sample", f"--sample-seed={SEED}", f"--sample-size={COUNT}"),
        *(f"--sample-verdicts={log}", "--pyargs", "numba.cuda.tests"),
    ]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    subprocess.run(command, cwd=tmp_path, env=environment, check=False)
    verdicts = json.loads(log.read_text())
    failed = {name for name, passed in verdicts.items() if not passed}
    assert len(verdicts) >= COUNT
    assert failed == KNOWN_FAILURES.keys() & verdicts.keys()
