"""Tests random series of cuRAND calls against NVIDIA's host generators, which need no GPU.

As a script, this makes one generator's calls on the library that it is given.
"""

import ctypes
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

DEPS = Path(__file__).parents[2] / ".deps"
SERIES = 12
TYPES = {"xorwow": 101, "mrg": 121, "philox": 161, "sobol32": 201, "sobol64": 203}
LEGACY = 103

OPTIONS = {
    "PseudoRandomGeneratorSeed": [0, 1, 2**63 + 12345],
    "GeneratorOffset": [0, 7, 4096, 123456789, 2**61 + 3],
    "GeneratorOrdering": [100, 101, 102, LEGACY, 104],
    "QuasiRandomGeneratorDimensions": [1, 2, 10, 20000],
}
RESULTS = {"": "u4", "LongLong": "u8", "Poisson": "u4"} | {
    law + suffix: dtype
    for law in ("Uniform", "Normal", "LogNormal")
    for suffix, dtype in (("", "f4"), ("Double", "f8"))
}


def make_calls(library, name, choices):
    """Gives each call, its status and its numbers."""
    generator = ctypes.c_void_p()
    assert library.curandCreateGeneratorHost(ctypes.byref(generator), TYPES[name]) == 0
    options = list(OPTIONS)
    if name == "mrg":  # NVIDIA's takes seconds to start in any other ordering
        options.remove("GeneratorOrdering")
        library.curandSetGeneratorOrdering(generator, LEGACY)

    for call in choices.choices([*options, *RESULTS], k=12):
        if call in OPTIONS:
            value = choices.choice(OPTIONS[call])
            status = getattr(library, f"curandSet{call}")(generator, ctypes.c_uint64(value))
            yield (call, value), status, np.zeros(0)
            continue
        numbers = np.zeros(choices.choice([1, 2, 6, 30, 1000, 20000, 280000]), RESULTS[call])
        real = ctypes.c_float if RESULTS[call] == "f4" else ctypes.c_double
        shape = [10 ** choices.uniform(-1, 4.5)] if call == "Poisson" else [1, 0.5]
        status = getattr(library, f"curandGenerate{call}")(
            generator, numbers.ctypes, ctypes.c_size_t(numbers.size), *map(real, shape)
        )
        yield (call, numbers.size, shape), status, numbers
    assert library.curandDestroyGenerator(generator) == 0


def run_series(path, name):
    return [list(make_calls(ctypes.CDLL(path), name, random.Random(i))) for i in range(SERIES)]


@pytest.mark.parametrize("name", TYPES)
def test_gives_nvidias_numbers(name):
    real = next(DEPS.glob("cuda-13/lib/libcurand.so.10"), DEPS / "libraries/lib/libcurand.so.10")
    oracle = subprocess.run(
        [sys.executable, __file__, real, name],
        env={"ACCEL_DISABLE": "1"},
        check=True,
        stdout=subprocess.PIPE,
    )
    expected = pickle.loads(oracle.stdout)
    for ours, theirs in zip(run_series("libcurand.so.10", name), expected, strict=True):
        for i, (call, status, numbers) in enumerate(ours):
            history = str([made[0] for made in ours[: i + 1]])
            assert status == theirs[i][1], history
            tolerance = 2e-6 if "Normal" in call[0] else 0
            np.testing.assert_allclose(numbers, theirs[i][2], tolerance, tolerance, err_msg=history)


if __name__ == "__main__":
    pickle.dump(run_series(*sys.argv[1:]), sys.stdout.buffer)
