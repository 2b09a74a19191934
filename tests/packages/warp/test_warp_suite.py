"""Runs a seeded sample of Warp's own GPU tests. TEST_SEED and TEST_COUNT draw another."""

import json
import os
import random
import re

SEED = int(os.environ.get("TEST_SEED", "1"))
COUNT = int(os.environ.get("TEST_COUNT", "300"))

CUBIN = "it asks for a cubin, and Warp's NVRTC is stripped, so the PTX cannot be kept"

# Tests that fail here, each with its reason. One that starts to pass must be taken off the list.
KNOWN_FAILURES = {
    "cuda.test_texture.TestTexture.test_texture_32bit_int_struct_and_array_cuda_0": CUBIN,
    "cuda.test_texture_compiler.TestTextureCompiler.test_scalar_vec4_1d_cubin_o0_cuda_0": CUBIN,
}


def outcomes_of(package, names):
    """A test may end its process, so the rest then go to a new one."""
    log, outcomes = package.home / "outcomes", {}
    while left := sorted(set(names) - outcomes.keys()):
        result = package.run("python", package.folder / "suite.py", log, *left)
        for line in log.read_text().splitlines():
            outcomes |= json.loads(line)
        assert left[0] in outcomes, result.stderr
    return {name: outcomes[name] for name in names}


def test_only_the_known_failures(package):
    listing = package.run("python", package.folder / "suite.py").stdout
    names = re.findall(r"^warp\.tests\.(\S+)$", listing, re.MULTILINE)
    random.Random(SEED).shuffle(names)
    verdicts = {}
    while lacking := COUNT - len(verdicts):
        batch, names = names[:lacking], names[lacking:]
        assert batch
        verdicts |= {n: o for n, o in outcomes_of(package, batch).items() if o != "skipped"}
    failed = {name: outcome for name, outcome in verdicts.items() if outcome != "passed"}
    assert failed.keys() == KNOWN_FAILURES.keys() & verdicts.keys(), failed
