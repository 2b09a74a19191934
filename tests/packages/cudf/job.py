"""Reads, filters, joins, groups and sorts a table with cuDF, and does the same with pandas."""

import cudf
import numpy as np
import pandas as pd

generator = np.random.default_rng(1)
pd.DataFrame(
    {
        "shop": generator.integers(0, 20, 2000),
        "item": generator.choice(["pear", "apple", "plum", "fig"], 2000),
        "price": generator.integers(1, 400, 2000) / 4,
    }
).to_csv("sales.csv", index=False)


def summarise(library):
    sales = library.read_csv("sales.csv")
    shops = library.DataFrame({"shop": np.arange(20), "region": np.arange(20) % 3})
    sales = sales[sales["item"].str.contains("p") & (sales["price"] > 10)].merge(shops, on="shop")
    sales["item"] = sales["item"].str.upper()
    sales["taxed"] = sales["price"] * 1.25
    totals = sales.groupby(["region", "item"]).agg({"taxed": "sum", "price": "max"})
    return totals.reset_index().sort_values(["region", "item"]).reset_index(drop=True)


on_gpu, on_cpu = summarise(cudf), summarise(pd)
assert len(on_cpu) == 9
pd.testing.assert_frame_equal(on_gpu.to_pandas(), on_cpu)
on_gpu.to_parquet("totals.parquet")
pd.testing.assert_frame_equal(pd.read_parquet("totals.parquet"), on_cpu)
