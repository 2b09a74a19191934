#!/usr/bin/env python3
"""Writes the file of third-party licence notices, taken from the headers and packages used."""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DEBIAN_DOCS = Path("/usr/share/doc")
DEPS = Path(__file__).resolve().parents[2] / ".deps"

# scripts/package looks for these words, and makes no package if it finds them.
MISSING = "MISSING LICENCE TEXT"


@dataclass(frozen=True)
class Work:
    credit: str
    header: str = ""  # a header that has the notice in a comment
    package: str = ""  # a Debian or Ubuntu package whose copyright file is the notice
    file: str = ""  # a file that is the notice


WORKS = {
    "libiberty": Work(
        "libiberty's demangler, by the Free Software Foundation, under the GPL with a linking"
        " exception",
        package="libiberty-dev",
    ),
    "xxhash": Work("xxHash, by Yann Collet, under a BSD licence", header="xxhash.h"),
    "llvm": Work("LLVM, under Apache 2.0 with LLVM's exceptions", package="llvm-*-dev"),
    "pocketfft": Work(
        "pocketfft, by Martin Reinecke and Peter Bell, under a BSD licence",
        header="pocketfft_hdronly.h",
    ),
    "sobol": Work(
        "Sobol's direction numbers, by Stephen Joe and Frances Kuo, under a BSD licence",
        file=str(DEPS / "sobol/LICENSE"),
    ),
}


def include_directories(compiler: list[str]) -> list[Path]:
    command = [*compiler, "-E", "-v", "-x", "c", "/dev/null"]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return [Path(line[1:]) for line in listing.splitlines() if line.startswith(" /")]


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def missing(source: str) -> str:
    print(f"warning: found no notice for {source}, so no package can be made", file=sys.stderr)
    return f"{MISSING}: {source}\n"


def notice_in_header(name: str, compiler: list[str]) -> str:
    for directory in include_directories(compiler):
        for comment in re.findall(r"/\*.*?\*/", read(directory / name), re.DOTALL):
            if "Redistribution and use" in comment:
                return f"{comment}\n"
    return ""


def notice_of_package(name: str) -> str:
    """Includes the licences that it only refers to, since a tarball's host may lack them."""
    text = "".join(map(read, sorted(DEBIAN_DOCS.glob(f"{name}/copyright"))[-1:]))
    referred = sorted(set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)))
    return text + "".join(f"\n{path}:\n\n{read(Path(path)) or missing(path)}" for path in referred)


def section(work: Work, compiler: list[str]) -> str:
    if work.header:
        text = notice_in_header(work.header, compiler) or missing(work.header)
    elif work.package:
        text = notice_of_package(work.package) or missing(work.package)
    else:
        text = read(Path(work.file)) or missing(work.file)
    return f"\n{'=' * 80}\n{work.credit}\n\n{text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("works", help=f"separated by commas, from {', '.join(WORKS)}")
    parser.add_argument("compiler", nargs=argparse.REMAINDER, help="with its include flags")
    args = parser.parse_args()

    sections = "".join(section(WORKS[name], args.compiler) for name in args.works.split(","))
    args.output.write_text(f"This accel-run holds the work of others.\n{sections}", "utf-8")


if __name__ == "__main__":
    main()
