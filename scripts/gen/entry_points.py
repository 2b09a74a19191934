"""Reads a face's two lists of entry points, and the C prototypes that the generators work from.

exports.list names every function that NVIDIA's library exports. After a name come the major
versions of CUDA that have it (none means all of them) and any of the flags in `EXPORT_FLAGS`.
Braces in a name stand for each choice, as in the shell. If the face is several files of NVIDIA's, a
line such as `[libnppig]` says which of them has the names that follow.

implemented.list names the exports that we implement; all others refuse. Its lines look like these:

    cublasLtMatmul                          The C function is the face's prefix and this name.
    cudaGraphGetId 13                       The line is only for that major version of CUDA.
    cublasLt{Create,Destroy}                Braces work here too.
    cuCtxDestroy -> drv_cuCtxDestroy_v2     The C function after the arrow serves the name.
    cublas{S,D}axpy_v2{,_64} -> blas_axpy type=ELEMENT_{S,D}

A FIELD=CONSTANT, as on the last line, tells one C function which of its entry points was called.
The function's first argument is then a pointer to a constant *overload*: the struct that face.conf
names as `overload_type`, with these fields set, its `name` set to the entry point's, and the rest
zero. Braces in a constant go in step with the first braces in the name, so cublasDaxpy_v2_64 gets
{.name = "cublasDaxpy_v2_64", .type = ELEMENT_D}. The word `overload` alone passes only the name.
"""

import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

EXPORT_FLAGS = {
    # The export also exists with this suffix, for nvcc's `--default-stream per-thread`.
    "ptsz",
    "ptds",
    # It only answers a question, so refusing it leaves no work undone. Looking up the driver's
    # functions does not count as a query, since that is how a library starts its work.
    "query",
    # It may be called before the library is initialised, by cuInit or nvmlInit.
    "early",
    # It gives the program memory or a stream, which makes accel_unpatch() fail.
    "acquires",
    # It frees or destroys something. Programs seldom check what such a call returns, so a device
    # fault that only such calls return still counts as unseen by the program.
    "cleanup",
    # Under --fail it returns the library's code for "out of memory", not its general failure.
    "fails_for_memory",
    # It comes with every launch, never waits and needs little stack, so its wrapper neither
    # switches stacks nor postpones thread cancellation.
    "trivial",
    # It reports through errno, which its wrapper therefore does not restore.
    "sets_errno",
    # Its standing in CUDA 13, for the counts in docs/compatibility.md.
    "deprecated",
    "undocumented",
}


@dataclass(frozen=True)
class Export:
    """A line of exports.list."""

    name: str
    flags: frozenset[str]
    file: str = ""  # the soname up to its first dot; empty if every soname has the export

    @property
    def suffixes(self) -> list[str]:
        """What follows the name in each symbol that it is exported as."""
        return ["", *(f"_{flag}" for flag in ("ptsz", "ptds") if flag in self.flags)]

    @property
    def symbols(self) -> list[str]:
        return [self.name + suffix for suffix in self.suffixes]


@dataclass(frozen=True)
class Implementation:
    """What implemented.list says about one export."""

    function: str
    overload: tuple[tuple[str, str], ...] | None  # fields and constants; None if there is none


def read_lines(path: Path, major: int) -> Iterator[list[str]]:
    """The words of each line that applies to a major version, without the version numbers."""
    for line in path.read_text(encoding="utf-8").splitlines():
        words = line.partition("#")[0].split()
        majors = [int(word) for word in words if word.isdigit()]
        if words and (major in majors or not majors):
            yield [word for word in words if not word.isdigit()]


def read_exports(folder: Path, major: int) -> Iterator[Export]:
    path = folder / "exports.list"
    file = ""
    for pattern, *flags in read_lines(path, major):
        if unknown := set(flags) - EXPORT_FLAGS:
            sys.exit(f"{path}: {pattern} has the unknown flag {min(unknown)}")
        if pattern.startswith("["):
            file = pattern.strip("[]")
        else:
            yield from (Export(name, frozenset(flags), file) for name in expand_braces(pattern))


def expand_braces(text: str) -> list[str]:
    choices = (piece.split(",") for piece in re.split(r"[{}]", text))
    return ["".join(pieces) for pieces in itertools.product(*choices)]


def expand_line(words: list[str], function_prefix: str) -> Iterator[tuple[str, Implementation]]:
    """Each name that a line of implemented.list stands for. Raises ValueError on a bad line."""
    pattern, *settings = words
    function = ""
    if settings[:1] == ["->"]:
        _, function, *settings = settings

    up_to_first_braces, brace, rest = pattern.partition("}")
    starts = expand_braces(up_to_first_braces + brace)
    columns = {}  # for each field, its constant for each of `starts`
    for setting in settings:
        if setting == "overload":
            continue
        field, _, text = setting.partition("=")
        constants = expand_braces(text)
        if not text or len(constants) not in (1, len(starts)):
            raise ValueError(f"{setting} must set a field to one constant, or to {len(starts)}")
        columns[field] = constants * (len(starts) // len(constants))

    for i, start in enumerate(starts):
        overload = tuple((field, column[i]) for field, column in columns.items())
        for name in expand_braces(start + rest):
            served_by = function or function_prefix + name
            yield name, Implementation(served_by, overload if settings else None)


def read_implemented(folder: Path, major: int, function_prefix: str) -> dict[str, Implementation]:
    """By the export's name. Of two lines for one name, the later counts."""
    path = folder / "implemented.list"
    implemented: dict[str, Implementation] = {}
    for words in read_lines(path, major):
        try:
            implemented.update(expand_line(words, function_prefix))
        except ValueError as error:
            sys.exit(f"{path}: {words[0]}: {error}")
    return implemented


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str


@dataclass(frozen=True)
class Prototype:
    result: str
    parameters: tuple[Parameter, ...]
    declared: bool = True

    def declare(self, name: str) -> str:
        parameters = ", ".join(f"{p.type} {p.name}" for p in self.parameters)
        return f"{self.result} {name}({parameters or 'void'})"


def tidy_type(text: str) -> str:
    return " ".join(text.replace("*", " * ").split()).replace("* *", "**")


def parse_parameter(text: str, position: int) -> Parameter:
    match = re.fullmatch(r"(.*[\s*])(\w+)\s*(\[\w*\])?(\[\w*\])?", text.strip(), re.DOTALL)
    if not match:
        return Parameter(tidy_type(text), f"argument{position}")
    name = "result_out" if match[2] == "result" else match[2]  # wrappers use that name
    if match[4]:  # a pointer to an array cannot be spelt as a type followed by a name
        return Parameter("const void *" if "const" in match[1].split() else "void *", name)
    return Parameter(tidy_type(match[1] + ("*" if match[3] else "")), name)


class Header:
    """The declarations that a C header makes, after preprocessing."""

    def __init__(self, compiler: list[str], path: Path) -> None:
        command = [*compiler, "-E", "-P", "-w", "-x", "c", str(path)]
        text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        text = re.sub(r'^#.*|"[^"\n]*"', "", text, flags=re.MULTILINE)
        text = re.sub(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)", "", text)

        self.prototypes: dict[str, Prototype] = {}
        for statement in re.split(r"[;{}]", text):
            match = re.fullmatch(r"\s*(?:extern)?([\w\s*]+[\s*])(\w+)\s*\(([^()]*)\)\s*", statement)
            if match and "return" not in match[1].split():
                texts = [] if match[3].strip() in ("", "void") else match[3].split(",")
                parameters = tuple(parse_parameter(p, i) for i, p in enumerate(texts))
                self.prototypes[match[2]] = Prototype(tidy_type(match[1]), parameters)

        # An enumeration with no tag borrows its type's name.
        text = re.sub(r"\btypedef\s+enum\s*(\{[^}]*\}\s*(\w+))", r"typedef enum \2 \1", text)
        self.enumerators: dict[str, list[str]] = {
            f"enum {name}": re.findall(r"(?:^|,)\s*(\w+)", body)
            for name, body in re.findall(r"\benum\s+(\w+)\s*\{([^}]*)\}", text)
        }
        self.typedefs: dict[str, str] = {
            name: tidy_type(meaning)
            for meaning, name in re.findall(r"\btypedef\s+([\w\s*]+[\s*])(\w+)\s*;", text)
        }
        for name in re.findall(r"\btypedef[\w\s*]+\(\s*\*\s*(\w+)\s*\)", text):
            self.typedefs[name] = "void *"
        for tag, name in re.findall(r"\btypedef\s+(enum\s+\w+)\s*\{[^}]*\}\s*(\w+)", text):
            self.typedefs[name] = tidy_type(tag)

    def resolve(self, type_name: str) -> str:
        """The type without qualifiers, and with a typedef replaced by its meaning."""
        type_name = tidy_type(re.sub(r"\bconst\b", "", type_name))
        return self.resolve(self.typedefs[type_name]) if type_name in self.typedefs else type_name
