#!/usr/bin/env python3
"""Brings the last section of docs/compatibility.md up to date from the faces' lists."""

import argparse
import re
import textwrap
from pathlib import Path

from description import read_description
from entry_points import Export, read_exports, read_implemented

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/compatibility.md"
HEADING = "## Calls"
LIBRARIES = {"Runtime": "runtime", "Driver": "driver"}
MAJOR = 13
GRAPHICS = re.compile(r"Graphics|GL[A-Z]|EGL|VDPAU")


def newest_forms(folder: Path) -> list[Export]:
    """The newest form of each documented function but graphics interop."""
    exports = sorted(read_exports(folder, MAJOR), key=lambda export: export.name)
    newest = {
        re.sub(r"_v\d$", "", export.name): export
        for export in exports
        if not export.name.startswith("__")
        and not GRAPHICS.search(export.name)
        and "undocumented" not in export.flags
    }
    return list(newest.values())


def paragraph(heading: str, functions: list[Export]) -> str:
    names = textwrap.fill(", ".join(f"`{export.name}`" for export in functions), 100)
    return f"\n### {heading}\n\n{names}\n" if functions else ""


def describe(title: str, folder: Path) -> tuple[str, str]:
    """A row of the table, and the lists of what refuses."""
    written = read_implemented(folder, MAJOR, read_description(folder).function_prefix)
    current = [export for export in newest_forms(folder) if "deprecated" not in export.flags]
    old = [export for export in newest_forms(folder) if "deprecated" in export.flags]
    refused = [export for export in current if export.name not in written]
    old_refused = [export for export in old if export.name not in written]
    done = len(current) - len(refused)
    return (
        f"| {title} | {len(current)} | {done} | {done / len(current):.1%} "
        f"| {len(old) - len(old_refused)} of {len(old)} |\n",
        paragraph(f"{title} calls that refuse", refused)
        + paragraph(f"Deprecated {title.lower()} calls that refuse", old_refused),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, nargs="?", default=PAGE)
    page = PAGE.read_text(encoding="utf-8")
    parts = [describe(title, ROOT / "shim/cuda" / folder) for title, folder in LIBRARIES.items()]
    rows, lists = ("".join(column) for column in zip(*parts, strict=True))
    parser.parse_args().output.write_text(f"""{page.partition(HEADING)[0]}{HEADING}

`scripts/gen/compatibility.py` writes this section. It counts CUDA {MAJOR}'s documented functions,
each once however many versions it has, but not those for OpenGL, EGL and VDPAU or `cu*Graphics*`,
all of which refuse. Those added up to 13.5 are included.

| Library | Current functions | Implemented | Share | Deprecated ones implemented |
|---|---|---|---|---|
{rows}{lists}""")


if __name__ == "__main__":
    main()
