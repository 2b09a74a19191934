"""Reads a face's face.conf, the one file that describes a library.

The file has `key = value` lines and `#` comments, so that Meson and scripts/setup can read it too.
Its keys are the fields of `Description`. The items of a list are separated by spaces.
"""

import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Description:
    # The files.
    sonames: tuple[str, ...]  # a stand-in library is built for each
    versioned_symbols: bool = False  # whether the exports have the soname as their symbol version
    header: str = ""  # the face is built only if the compiler finds this header of NVIDIA's
    wheel: str = ""  # the PyPI package from which scripts/setup takes that header
    # Whether the number in each soname is a major version of CUDA with a table of its own.
    # Otherwise one table serves every soname.
    table_for_each_soname: bool = False
    also_serves: str = ""  # "12:11": the build with CUDA 12's headers also has CUDA 11's table

    # The functions.
    export_prefix: tuple[str, ...]  # what the library's exports start with, up to a capital
    function_prefix: str  # what our C functions that serve them start with
    overload_type: str = ""  # the struct that implemented.list fills in; see entry_points.py
    # The exports whose answer depends on which copy of the library was called. Their C functions
    # take `unsigned own_version` first; see `takes_version` in shim/face/face.h.
    takes_version: tuple[str, ...] = ()
    takes_device_pointers: bool = False  # if so, --trace shows only the handles and sizes returned
    # For a library with thousands of exports: those that are not implemented get no wrapper, and
    # are refused as the functions of an unknown release are.
    lists_only_implemented: bool = False
    # An export that also exists with this suffix calls that form, with the C expression as a last
    # argument. --trace and --fail know it by that form's name.
    context_suffix: str = ""
    default_context: str = ""

    # The error codes.
    result_type: str
    # "TYPE.MEMBER", for a library whose exports return the code in a struct. The C functions return
    # the code alone, and the struct's other members are zero.
    result_struct: str = ""
    invalid_value: str  # what REQUIRE returns
    not_supported: str  # what an export that is not implemented returns
    out_of_memory: str
    general_failure: str  # for work that the device does not accept, and for --fail
    invalid_handle: str = ""  # by default, invalid_value
    backend_missing: str = ""  # when a CPU library cannot be loaded; by default, general_failure
    unavailable: str = ""  # what an export flagged `acquires` returns during accel_unpatch()
    # The number that every export returns when the process is unpatched and NVIDIA's library is
    # not installed. The runtime has none, because its stand-in answers in more detail.
    no_driver: str = ""

    # Optional C functions, which the face declares in its entry.h.
    check_initialized: str = ""  # returns the code that stops each export not flagged `early`, or 0
    record_result: str = ""  # is given each code on its way out, and returns the code to use
    unrecorded: tuple[str, ...] = ()  # the exports whose codes do not go through record_result
    log_failure: str = ""  # is given the name and the code of each call that failed
    # For a library that has a "last error" text: `void f(int code, const char *reason)` is told why
    # REQUIRE or shim/libs/framework/libcall.h is returning a code.
    keep_reason: str = ""

    # For the exports flagged `ptsz`, in which a null stream means the per-thread default stream.
    stream_type: str = ""
    per_thread_stream: str = ""
    launch_config_type: str = ""  # a struct that holds a stream,
    launch_config_stream: str = ""  # and the name of that member
    per_thread_lookups: tuple[str, ...] = ()  # exports whose `flags` of 0 mean the caller's default
    per_thread_lookup_flag: str = ""  # what such `flags` become

    def earlier_major(self, major: int) -> int | None:
        """The other major version that the build for `major` serves, if there is one."""
        built, _, earlier = self.also_serves.partition(":")
        return int(earlier) if built == str(major) else None


def read_description(folder: Path) -> Description:
    path = folder / "face.conf"
    types = {field.name: field.type for field in fields(Description)}
    values: dict[str, Any] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        key, _, text = map(str.strip, line.partition("#")[0].partition("="))
        if not key:
            continue
        if key not in types:
            sys.exit(f"{path}: there is no key {key}")
        if types[key] is bool:
            if text not in ("true", "false"):
                sys.exit(f"{path}: {key} must be true or false")
            values[key] = text == "true"
        else:
            values[key] = text if types[key] is str else tuple(text.split())
    return Description(**values)
