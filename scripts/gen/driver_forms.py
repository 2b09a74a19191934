#!/usr/bin/env python3
"""Writes cuGetProcAddress's table: each form of each driver function, and its first release.

cudaTypedefs.h has a type PFN_cuFoo_vRELEASE for each form. In order of release, those are the
symbols cuFoo, cuFoo_v2 and so on."""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from entry_points import Header, read_exports

# NVIDIA ships the types of these two in a separate package, so cudaTypedefs.h lacks them.
PROFILER_RELEASES = {("cuProfilerStart", ""): {4000}, ("cuProfilerStop", ""): {4000}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds toolkit.h and exports.list")
    parser.add_argument("major", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("compiler", nargs=argparse.REMAINDER, help="with its include flags")
    args = parser.parse_args()

    symbols = defaultdict(list)
    for export in read_exports(args.folder, args.major):
        for suffix in export.suffixes:
            name = re.sub(r"_v\d+$", "", export.name)
            symbols[name, suffix].append(export.name + suffix)

    releases = defaultdict(set, PROFILER_RELEASES)
    for typedef in Header(args.compiler, args.folder / "toolkit.h").typedefs:
        if match := re.fullmatch(r"PFN_(\w+?)_v(\d{4,})(_pt..|)", typedef):
            releases[match[1], match[3]].add(int(match[2]))

    forms = [
        (name, release, bool(suffix), symbol)
        for (name, suffix), since in releases.items()
        for release, symbol in zip(sorted(since), symbols[name, suffix], strict=False)
    ]
    rows = "".join(
        f'{{"{name}", "{symbol}", {release}, {str(per_thread).lower()}}},\n'
        for name, release, per_thread, symbol in sorted(forms)
    )
    args.output.write_text(f"/* Written by scripts/gen/driver_forms.py. */\n{rows}")


if __name__ == "__main__":
    main()
