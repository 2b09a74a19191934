#!/usr/bin/env python3
"""Writes a stand-in library's exports, as lines for stand_in_stubs.S and as a version script."""

import argparse
from pathlib import Path

from entry_points import read_exports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds exports.list")
    parser.add_argument("major", type=int)
    parser.add_argument("version_node", help="empty if the symbols have no version")
    parser.add_argument("assembly", type=Path, help="is named after the soname")
    parser.add_argument("version_script", type=Path)
    args = parser.parse_args()

    files = ("", args.assembly.name.partition(".")[0])
    exports = (export for export in read_exports(args.folder, args.major) if export.file in files)
    symbols = [symbol for export in exports for symbol in export.symbols]
    args.assembly.write_text("".join(f"export {s}\n" for s in symbols), encoding="utf-8")
    exported = "".join(f"    {symbol};\n" for symbol in [*symbols, "accel_private_stand_in"])
    script = f"{args.version_node} {{\nglobal:\n{exported}local: *;\n}};\n"
    args.version_script.write_text(script, encoding="utf-8")


if __name__ == "__main__":
    main()
