#!/usr/bin/env python3
"""Checks that includes follow layers.txt, that no folder grows too large to survey, and that
assembly and intrinsics stay in the folders of a port (see arch/meson.build)."""

import graphlib
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

MOST_FILES = 40
SOURCE_SUFFIXES = {".c", ".h", ".cpp", ".def", ".S"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

# An asm label, which only names a declaration's symbol, is not assembly. It follows a declarator on
# the same line, whereas inline assembly starts a statement or has a qualifier.
PROCESSOR_SPECIFIC = {
    "inline assembly": re.compile(
        r"(^|[;{}:]|\b(else|do)\b|\b(if|for|while) \(.*\)|#\s*define\s+\w+(\(.*?\))?)"
        r"\s*(asm|__asm|__asm__)\s*\("
        r"|\b(asm|__asm|__asm__)\s+(__)?(volatile|goto|inline)|\bLLVM(Get|Const)InlineAsm\("
    ),
    "an intrinsics header": re.compile(r"#\s*include\s*[<\"](\w*intrin|cpuid|arm_\w+)\.h"),
    "an x86 intrinsic": re.compile(r"\b__builtin_(ia32|cpu)_|\"llvm\.x86\."),
}


def read_layers() -> list[str]:
    lines = Path("layers.txt").read_text(encoding="utf-8").splitlines()
    return [row for line in lines if (row := line.partition("#")[0].strip())]


def depth_of(folder: Path, layers: list[str]) -> int | None:
    """The folder's row, counted from the top. A row that names it wins over a pattern."""
    if str(folder) in layers:
        return layers.index(str(folder))
    return next((i for i, row in enumerate(layers) if fnmatchcase(str(folder), row)), None)


def includes_of(file: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if include := INCLUDE.match(line):
            # The compiler looks beside the file and in the root. Generated headers and the
            # system's are in neither place.
            beside = [] if include[0].endswith(">") else [file.parent / include[1]]
            places = [*beside, Path(include[1])]
            if header := next(filter(Path.is_file, places), None):
                yield number, Path(os.path.normpath(header))


def processor_specific_code(file: Path) -> Iterator[str]:
    if file.suffix == ".S":
        yield f"{file}: assembly"
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        for what, pattern in PROCESSOR_SPECIFIC.items():
            if pattern.search(line):
                yield f"{file}:{number}: {what}"


def find_problems(files: list[Path], layers: list[str]) -> Iterator[str]:
    for folder, count in Counter(file.parent for file in files).items():
        if count > MOST_FILES:
            yield f"{folder}: {count} files, where {MOST_FILES} is the most: split the folder"

    sources = [f for f in files if f.suffix in SOURCE_SUFFIXES and f.parts[0] != "tests"]
    depths = {file.parent: depth_of(file.parent, layers) for file in sources}
    yield from (f"{f}: has no row in layers.txt" for f, depth in depths.items() if depth is None)

    ports = {file.parent.name for file in files if file.parent.parent == Path("arch")}
    for file in sources:
        if file.parent.name not in ports:
            yield from (f"{c} belongs in a port's folder" for c in processor_specific_code(file))

    uses: dict[Path, set[Path]] = defaultdict(set)
    for file in sources:
        for number, header in includes_of(file):
            own, other = depths[file.parent], depths.get(header.parent)
            if own is not None and (other is None or other < own):
                yield f"{file}:{number}: {header} is not below {file.parent} in layers.txt"
            elif header.parent != file.parent:
                uses[file.parent].add(header.parent)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield f"folders include each other: {' -> '.join(map(str, reversed(cycle.args[1])))}"


def main() -> int:
    os.chdir(Path(__file__).resolve().parents[1])
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, encoding="utf-8").split("\0")
    problems = list(find_problems(list(filter(Path.is_file, map(Path, names))), read_layers()))
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
