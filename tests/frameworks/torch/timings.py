"""What scripts/bench-pytorch times. Prints `name seconds` lines.

usage: timings.py start cpu|cuda
       timings.py MODEL cpu|cuda      with a class from models.py
"""

import importlib
import statistics
import sys
import time

WARMING_STEPS, TIMED_STEPS = 4, 4
TIMED_SECONDS = 2  # at least, so that a small model takes many steps


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main():
    what, device = sys.argv[1:]
    print("import", seconds(lambda: importlib.import_module("torch")))
    if what == "start":
        torch = sys.modules["torch"]
        print("first", seconds(lambda: (torch.ones(4, device=device) + 1).tolist()))
        return
    models = importlib.import_module("models")
    step = models.Training(getattr(models, what), device).step
    times = [seconds(step) for _ in range(WARMING_STEPS + TIMED_STEPS)]
    while sum(times[WARMING_STEPS:]) < TIMED_SECONDS:
        times += [seconds(step) for _ in range(10)]
    print("first", times[0])
    print("warm", statistics.median(times[WARMING_STEPS:]))


if __name__ == "__main__":
    main()
