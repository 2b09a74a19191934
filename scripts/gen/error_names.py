#!/usr/bin/env python3
"""Lists a library's error codes from the toolkit's headers, each with its name in plain words."""

import argparse
import re
from pathlib import Path

from entry_points import Header


def in_words(name: str) -> str:
    """cudaErrorECCUncorrectable gives "ECC uncorrectable", and CUDA_ERROR_NOT_READY "not ready"."""
    if name.isupper():
        return name.partition("ERROR_")[2].replace("_", " ").lower()
    words = re.findall(r"[A-Z][a-z]+|[A-Z]+(?![a-z])", name.removeprefix("cudaError"))
    return " ".join(word if word.isupper() else word.lower() for word in words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path)
    parser.add_argument("enum")
    parser.add_argument("output", type=Path)
    parser.add_argument("compiler", nargs=argparse.REMAINDER, help="with its include flags")
    args = parser.parse_args()

    names = Header(args.compiler, args.header).enumerators[f"enum {args.enum}"]
    rows = "".join(f'{{{name}, "{name}", "{in_words(name)}"}},\n' for name in names)
    args.output.write_text(f"/* Written by scripts/gen/error_names.py. */\n{rows}")


if __name__ == "__main__":
    main()
