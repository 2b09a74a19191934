"""Multiplies matrices of each type at the default precision. Their elements are small whole
numbers, so that every type gives the exact result."""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

TYPES = [  # of the two factors and of the result
    ("float32", "float32", "float32"),
    ("float64", "float64", "float64"),
    ("float16", "float16", "float16"),
    ("float16", "float16", "float32"),
    ("bfloat16", "bfloat16", "float32"),
    ("int8", "bfloat16", "float32"),
    ("int32", "int32", "int32"),
    ("float8_e4m3fn", "float8_e4m3fn", "float32"),
    ("complex64", "complex64", "complex64"),
]
# Untuned, XLA's own kernel for these gives an mma of depth 32 the same 16 terms twice.
if sys.argv[1] == "cublas":
    TYPES.append(("int8", "int8", "int32"))
SHAPES = [
    ("ik,kj->ij", (256, 128), (128, 192)),
    ("ki,jk->ij", (70, 131), (65, 70)),
    ("bik,bkj->bij", (3, 64, 96), (3, 96, 80)),
]

jax.config.update("jax_enable_x64", True)
assert jax.default_backend() == "gpu"
generator = np.random.default_rng(1)


@partial(jax.jit, static_argnums=(0, 1))
def layer(formula, result_type, a, b, bias):
    return jnp.einsum(formula, a, b, preferred_element_type=result_type) * 2 + bias


for *factor_types, result_type in TYPES:
    for formula, *shapes in SHAPES:
        factors = [generator.integers(-2, 3, shape) for shape in shapes]
        product = np.einsum(formula, *factors)
        bias = generator.integers(-9, 10, product.shape[-1])
        operands = map(jnp.asarray, [*factors, bias], [*factor_types, result_type])
        actual = layer(formula, result_type, *operands)
        np.testing.assert_array_equal(actual, product * 2 + bias, f"{factor_types} {formula}")
