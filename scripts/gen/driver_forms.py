#!/usr/bin/env python3
"""Writes cuGetProcAddress's table: each form of each driver function, and its first release.

cudaTypedefs.h and its like have a type PFN_cuFoo_vRELEASE for each form. In order of release, those
are the symbols cuFoo, cuFoo_v2 and so on."""

import argparse
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from entry_points import read_exports

# The functions that gained a form after CUDA 13.0, whose headers may be the ones at hand. The test
# `releases` compares these with each release's headers.
LATER_FORMS = {
    13010: """
        cuDevSmResourceSplit cuGraphExecGetId cuGraphGetId cuGraphNodeGetContainingGraph
        cuGraphNodeGetLocalId cuGraphNodeGetToolsId cuMulticastBindAddr cuMulticastBindMem
        cuStreamBeginCaptureToCig cuStreamEndCaptureToCig cuStreamGetDevResource""",
    13020: """
        cuCoredumpDeregisterCompleteCallback cuCoredumpDeregisterStartCallback
        cuCoredumpRegisterCompleteCallback cuCoredumpRegisterStartCallback cuFuncGetParamCount
        cuGraphNodeGetParams cuKernelGetParamCount cuLaunchHostFunc
        cuMemcpy3DWithAttributesAsync cuMemcpyWithAttributesAsync""",
    13030: """
        cuLogicalEndpointAddDevice cuLogicalEndpointBindAddr cuLogicalEndpointBindMem
        cuLogicalEndpointCreate cuLogicalEndpointDestroy cuLogicalEndpointExport
        cuLogicalEndpointGetLimits cuLogicalEndpointIdRelease cuLogicalEndpointIdReserve
        cuLogicalEndpointImport cuLogicalEndpointQuery cuLogicalEndpointUnbind
        cuStreamBeginRecaptureToGraph""",
    13040: """
        cuCheckpointOperationComplete cuDeviceGetCliqueCount cuDeviceGetCliqueInfo
        cuDeviceGetFabricClusterUuid cuGraphAddNode cuGraphNodeSetParams cuMemGetLocationInfo""",
    13050: """
        cuFabricCpyBatchAsync cuTensorMapSetAllocationClass""",
}


def first_releases(folder: Path, major: int, include: Path) -> dict[tuple[str, str], set[int]]:
    """For each function and per-thread suffix, the releases that brought its forms."""
    releases = defaultdict(set)
    # The headers for OpenGL and the like need other packages to compile, so all are read as text.
    for header in include.glob("cuda*Typedefs.h"):
        text = header.read_text(encoding="utf-8")
        for name, release, suffix in re.findall(r"\*\s*PFN_(\w+?)_v(\d{4,})(_pt..|)\)", text):
            releases[name, suffix].add(int(release))
    suffixes = {export.name: export.suffixes for export in read_exports(folder, major)}
    for release, names in LATER_FORMS.items():
        for name in names.split():
            for suffix in suffixes[name]:
                releases[name, suffix].add(release)
    return releases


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

    command = [*args.compiler, "-E", "-w", "-x", "c", str(args.folder / "toolkit.h")]
    text = subprocess.check_output(command, text=True)
    (path, *_) = re.findall(r'^# 1 "(.*/cudaTypedefs.h)"', text, re.MULTILINE)
    releases = first_releases(args.folder, args.major, Path(path).parent)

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
