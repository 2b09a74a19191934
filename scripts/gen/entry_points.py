"""Reads the lists of entry points and the C prototypes that the generators work from."""

import itertools
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PER_THREAD_SUFFIXES = ("ptsz", "ptds")


@dataclass(frozen=True)
class Listed:
    """One line of a list: a name, then major versions and flags in any order."""

    name: str
    majors: frozenset[int]
    flags: frozenset[str]

    def is_in(self, major: int) -> bool:
        return not self.majors or major in self.majors

    @property
    def implementation(self) -> str:
        """The flag `=NAME` says that another function serves this entry point too.

        With `=NAME(ARGUMENT,...)` it takes those arguments before the entry point's own.
        """
        return next((flag[1:] for flag in self.flags if flag.startswith("=")), self.name)

    @property
    def symbols(self) -> list[str]:
        suffixes = [suffix for suffix in PER_THREAD_SUFFIXES if suffix in self.flags]
        return [self.name, *(f"{self.name}_{suffix}" for suffix in suffixes)]


def expand_braces(words: list[str]) -> Iterator[list[str]]:
    """`f{a,b}{,_64} =g($0,X_$1)` stands for four lines, the last `fb_64 =g("fb_64",X_B)`.

    In the flags, $0 is the name as a C string and $N the choice in the Nth braces, in capitals.
    """
    pieces = re.split(r"[{}]", words[0])
    for choices in itertools.product(*(piece.split(",") for piece in pieces)):
        name, flags = "".join(choices), words[1:]
        for number, text in enumerate([f'"{name}"', *map(str.upper, choices[1::2])]):
            flags = [flag.replace(f"${number}", text) for flag in flags]
        yield [name, *flags]


def read_list(path: Path, major: int) -> Iterator[Listed]:
    for line in path.read_text(encoding="utf-8").splitlines():
        written = line.partition("#")[0].split()
        for words in expand_braces(written) if written else []:
            majors = frozenset(int(word) for word in words[1:] if word.isdigit())
            flags = frozenset(word for word in words[1:] if not word.isdigit())
            listed = Listed(words[0], majors, flags)
            if listed.is_in(major):
                yield listed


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
    match = re.fullmatch(r"(.*[\s*])(\w+)\s*(\[\w*\])?", text.strip(), re.DOTALL)
    if not match:
        return Parameter(tidy_type(text), f"argument{position}")
    name = "result_out" if match[2] == "result" else match[2]  # a wrapper has its own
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
