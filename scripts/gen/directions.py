#!/usr/bin/env python3
"""Writes cuRAND's C table of Joe and Kuo's direction numbers for Sobol's sequence.

They come from a search, so they cannot be computed. They are read from the authors' own file,
which scripts/setup fetches with its licence.

A row is a string of bits, the lowest first: a primitive polynomial, whose bit k weighs the
direction k places back, and then as many odd numbers as its degree. Number i is below 2^(i+1),
and its lowest bit is left out.
"""

import argparse
from pathlib import Path

DIMENSIONS = 20000
MAX_DEGREE = 18
POLYNOMIAL_BITS = MAX_DEGREE + 1
ROW_BYTES = (POLYNOMIAL_BITS + sum(range(MAX_DEGREE)) + 7) // 8


def pack(line: str) -> int:
    _, degree, inner_terms, *numbers = map(int, line.split())
    row = int(f"{1 << degree | inner_terms << 1 | 1:b}"[::-1], 2)
    position = POLYNOMIAL_BITS
    for i, number in enumerate(numbers):
        row |= number >> 1 << position
        position += i
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path)
    parser.add_argument("source", type=Path, nargs="?", help="without it, there is one dimension")
    args = parser.parse_args()

    # The file has a heading in place of the first dimension, whose polynomial is 1.
    lines = args.source.read_text("utf-8").splitlines()[1:DIMENSIONS] if args.source else []
    rows = (row.to_bytes(ROW_BYTES, "little") for row in [1, *map(pack, lines)])
    args.header.write_text(
        "/* Written by scripts/gen/directions.py. */\n#pragma once\n\n"
        f"enum {{ JOE_KUO_POLYNOMIAL_BITS = {POLYNOMIAL_BITS} }};\n\n"
        f"static const unsigned char joe_kuo[][{ROW_BYTES + 1}] = {{\n"
        + "".join('"\\x' + row.hex(" ").replace(" ", "\\x") + '",\n' for row in rows)
        + "};\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
