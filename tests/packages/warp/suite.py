"""Lists or runs the tests of Warp's own suite that are for the first GPU.

usage: suite.py              prints their names
       suite.py FILE NAME... runs them, and adds a line of JSON to FILE before and after each
"""

import importlib
import json
import re
import sys
import unittest

import warp as wp

PREFIX = "warp.tests."
MANY_KERNELS = 8


def cases(suite):
    for item in suite:
        yield from cases(item) if isinstance(item, unittest.TestSuite) else [item]


def compile_only_what_is_launched():
    """Warp compiles a file's kernels together, which takes minutes for some files of its tests."""
    load, live_kernels = wp.Module.load, wp.Module._get_live_kernels
    launched = {}

    def load_one(module, *arguments, **settings):
        kernel = sys._getframe(1).f_locals.get("kernel")
        is_large = module.name.startswith(PREFIX) and len(live_kernels(module)) > MANY_KERNELS
        wanted = [kernel] if is_large and getattr(kernel, "module", None) is module else None
        if launched.get(module) != wanted:
            launched[module] = wanted
            module.mark_modified()
        return load(module, *arguments, **settings)

    wp.Module.load = load_one
    wp.Module._get_live_kernels = lambda module: launched.get(module) or live_kernels(module)


def outcome_of(name):
    module, case, method = re.split(r"\.([A-Z]\w*)\.", name, maxsplit=1)  # a method may have dots
    test = getattr(importlib.import_module(PREFIX + module), case)(method)
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    if not result.wasSuccessful():
        return "".join(trace for _, trace in result.errors + result.failures) or "failed"
    return "skipped" if result.skipped else "passed"


def run(file, names):
    compile_only_what_is_launched()
    with open(file, "a", buffering=1) as log:
        for name in names:
            print(json.dumps({name: "it ended the process"}), file=log)
            print(json.dumps({name: outcome_of(name)}), file=log)
            wp.zeros(1, device="cuda:0").numpy()  # after a fault, the rest need a new process


if len(sys.argv) > 1:
    run(sys.argv[1], sys.argv[2:])
else:
    from warp.tests.unittest_suites import default_suite

    names = {test.id() for test in cases(default_suite()) if "cuda_0" in test.id()}
    print(*sorted(names), sep="\n")
