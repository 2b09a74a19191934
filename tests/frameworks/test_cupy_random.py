"""Tests the distributions of CuPy's random numbers. Seeds are fixed, so no result is chance."""

import cupy as cp
import numpy as np
import pytest
from cupy_backends.cuda.libs import curand

COUNT = 20_001
METHODS = ["XORWOW", "MRG32K3A", "MT19937", "PHILOX4_32_10"]

# Each function takes CuPy's generator or NumPy's.
FROM_HOST_API = {
    "uniform": lambda random: random.uniform(-1, 3, COUNT),
    "normal": lambda random: random.normal(2, 3, COUNT),
    "lognormal": lambda random: random.lognormal(0.5, 0.25, COUNT),
    "randint": lambda random: random.randint(-5, 1000, COUNT),
}
FROM_KERNELS = {
    "random": lambda random: random.random(COUNT, dtype=np.float32),
    "standard_normal": lambda random: random.standard_normal(COUNT),
    "exponential": lambda random: random.exponential(2, COUNT),
    "gamma": lambda random: random.gamma(2.5, 2, COUNT),
    "poisson": lambda random: random.poisson(12.5, COUNT),
}


def assert_same_distribution(ours, numpys):
    """Kolmogorov and Smirnov's test for two samples, at the level of 0.001."""
    ours, numpys = np.sort(ours.get()), np.sort(numpys)
    both = np.concatenate([ours, numpys])
    gaps = np.searchsorted(ours, both, "right") - np.searchsorted(numpys, both, "right")
    assert np.abs(gaps).max() / COUNT < 1.95 * np.sqrt(2 / COUNT)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", FROM_HOST_API)
def test_random_state(name, method):
    state = cp.random.RandomState(1, getattr(curand, f"CURAND_RNG_PSEUDO_{method}"))
    sample = FROM_HOST_API[name](state)
    assert_same_distribution(sample, FROM_HOST_API[name](np.random.RandomState(2)))
    sample = sample.get()
    assert abs(np.corrcoef(sample[1:], sample[:-1])[0, 1]) < 4 / np.sqrt(COUNT)


@pytest.mark.parametrize("name", FROM_KERNELS)
def test_generator(name):
    draw = FROM_KERNELS[name]
    assert_same_distribution(draw(cp.random.default_rng(1)), draw(np.random.default_rng(2)))


def test_a_seed_repeats_its_numbers():
    cp.random.seed(7)
    first, second = cp.random.randn(101).get(), cp.random.randn(101).get()
    cp.random.seed(7)
    assert (cp.random.randn(101).get() == first).all()
    assert (first != second).all()


def test_permutation():
    shuffled = cp.random.RandomState(3).permutation(1000).get()
    assert sorted(shuffled) == list(range(1000))
    assert (shuffled == np.arange(1000)).sum() < 8
