"""What the real programs of the benchmark share. Each is run as `NAME.py cuda|cpu`, in an empty
folder, and prints the seconds that its work took and a figure that both devices must agree on."""

import sys
import time

ON_CUDA = sys.argv[1] == "cuda"


def report(work):
    """Times `work`, which returns the figure."""
    start = time.perf_counter()
    figure = work()
    print("seconds", time.perf_counter() - start)
    print("figure", float(figure))
