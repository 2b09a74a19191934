"""Reduces, scans and sorts with CUB's algorithms, which are compiled and linked at run time."""

import cuda.compute as compute
import cupy as cp
import numpy as np

values = np.random.default_rng(1).integers(-1000, 1000, 20000, np.int32)
source, result = cp.asarray(values), cp.empty(values.size, np.int32)
common = {"d_in": source, "d_out": result, "num_items": values.size}


def larger_magnitude(a, b):
    return max(abs(a), abs(b))


compute.reduce_into(op=larger_magnitude, h_init=np.zeros(1, np.int32), **common)
assert result.get()[0] == np.abs(values).max()

compute.inclusive_scan(op=compute.OpKind.PLUS, init_value=None, **common)
np.testing.assert_array_equal(result.get(), np.cumsum(values))

compute.radix_sort(
    d_in_keys=source,
    d_out_keys=result,
    d_in_values=None,
    d_out_values=None,
    order=compute.SortOrder.ASCENDING,
    num_items=values.size,
)
np.testing.assert_array_equal(result.get(), np.sort(values))
