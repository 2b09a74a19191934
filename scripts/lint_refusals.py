#!/usr/bin/env python3
"""Rejects a not-supported code that neither fails the run nor says why it need not."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A code must be an argument of one of these, which base/run/verdict.h and shim/face/refusal.h
# describe.
ACCOUNTED_FOR = {"work_not_done", "refuse_work", "NVIDIA_REFUSES_TOO", "ONLY_A_QUERY"}

CODE = re.compile(r"(?i)(cu|nccl|nv|status)\w*not_?(supported|(yet)?implemented)\w*")
TOKEN = re.compile(
    r"""(?P<comment>/\*.*?\*/|//[^\n]*)|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|\w+|[=!]=|[^\s\\]""",
    re.DOTALL,
)


def is_only_named(before: str, after: str) -> bool:
    """Whether the code is compared, or is a label, an index or a definition."""
    return before in ("case", "==", "!=") or after in ("==", "!=", "=") or before + after == "[]"


def bare_codes(source: str) -> Iterator[re.Match[str]]:
    tokens = [token for token in TOKEN.finditer(source) if not token["comment"]]
    texts = ["", *(token[0] for token in tokens), ""]
    callers: list[str] = []  # the word before each open parenthesis
    for before, token, after in zip(texts, tokens, texts[2:], strict=False):
        if token[0] == "(":
            callers.append(before)
        elif token[0] == ")":
            callers = callers[:-1]
        elif (
            CODE.fullmatch(token[0])
            and ACCOUNTED_FOR.isdisjoint(callers)
            and not is_only_named(before, after)
        ):
            yield token


def main() -> int:
    status = 0
    for name in sys.argv[1:]:
        source = Path(name).read_text(encoding="utf-8")
        for code in bare_codes(source):
            line = source.count("\n", 0, code.start()) + 1
            print(
                f"{name}:{line}: bare {code[0]}: pass it through work_not_done(), "
                "or mark it NVIDIA_REFUSES_TOO() or ONLY_A_QUERY()"
            )
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
