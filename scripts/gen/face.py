#!/usr/bin/env python3
"""Writes a face's entry points: a wrapper for each export, the table of them, and prototypes.

It reads the face's folder: face.conf (see description.py), exports.list and implemented.list (see
entry_points.py), and toolkit.h, which includes NVIDIA's declarations of the exports.
"""

import argparse
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from description import Description, read_description
from entry_points import (
    Export,
    Header,
    Implementation,
    Parameter,
    Prototype,
    read_exports,
    read_implemented,
)

BANNER = "/* Written by scripts/gen/face.py. */\n"

SOURCE = """{banner}#include "base/threads/cancel.h"
#include "base/threads/large_stack.h"
#include "shim/face/call.h"
#include "shim/device/stream/default_stream.h"
#include "shim/device/pending_errors.h"
#include "shim/face/face.h"
#include "{folder}/entry.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wunused-parameter"

static {api.result_type} refuse(const char *name, enum refusal refusal)
{{
    call_refuse(name, refusal);
    return {api.not_supported};
}}

static int refuse_unknown(const char *name)
{{
    KEEP_ERRNO;
    return {api.record_result}(refuse(name, REFUSED_WORK));
}}

{codes}{functions}
{tables}"""

TABLE = """static const struct face_entry entries_{major}[] = {{
{rows}}};

const struct face {face}_face_{major} = {{
    {major}, entries_{major}, COUNT_OF(entries_{major}), refuse_unknown, {earlier}
}};
"""

# For the faces in shim/libs.
CODES = """#include "shim/libs/framework/libcall.h"

const struct library_codes face_codes = {{
    .invalid_value = {api.invalid_value},
    .invalid_handle = {invalid_handle},
    .not_supported = {api.not_supported},
    .out_of_memory = {api.out_of_memory},
    .general_failure = {api.general_failure},
    .backend_missing = {backend_missing},
    .keep_reason = {keep_reason},
}};

"""

OWN_VERSION = Parameter("unsigned", "own_version")


@dataclass(frozen=True)
class Call:
    """An export, with its implementation, or None if it refuses."""

    export: Export
    prototype: Prototype
    implementation: Implementation | None
    returns_struct: bool  # the export returns `result_struct`, where `prototype` has the code
    lacks_context: bool  # see `context_suffix`


class Tracer:
    """Writes the code for --trace: the printf conversions and arguments that show a call."""

    def __init__(self, api: Description, header: Header) -> None:
        self.api = api
        self.header = header
        self.enums: set[str] = set()

    def value(self, type_name: str, value: str) -> tuple[str, list[str]]:
        meaning = self.header.resolve(type_name)
        if type_name == "const char *" and re.search(r"(?i)name|symbol|^result$", value):
            return "%s", [f'{value} ? {value} : "NULL"']
        if meaning.endswith("*"):
            return "%p", [f"(const void *){value}"]
        if meaning in self.header.enumerators:
            self.enums.add(meaning)
            return "%s", [f"name_of_{meaning.split()[1]}({value})"]
        if meaning == "struct dim3":
            return "(%u,%u,%u)", [f"{value}.{axis}" for axis in "xyz"]
        if meaning == "struct cudaExtent":
            return "(%zu,%zu,%zu)", [f"{value}.{side}" for side in ("width", "height", "depth")]
        if meaning in ("float", "double"):
            return "%g", [value]
        if type_name == "CUdeviceptr":
            return "%#llx", [value]
        if "unsigned" in meaning.split():
            return "%llu", [f"(unsigned long long){value}"]
        if meaning.split()[0] in ("char", "short", "int", "long", "signed"):
            return "%lld", [f"(long long){value}"]
        return "{...}", []

    def output(self, parameter: Parameter) -> tuple[str, list[str]]:
        """Shows what a successful call stored through a pointer parameter, if it is one value."""
        target = parameter.type.removesuffix("*").strip()
        if target == parameter.type or target.startswith("const") or target == "char":
            return "", []
        if parameter.name == "args" or re.search(r"[a-z]s$|Array$|Arr$", parameter.name):
            return "", []  # an array, which may be empty
        is_handle = target.endswith("_t") and self.header.resolve(target).endswith("*")
        if self.api.takes_device_pointers and not (is_handle or target == "size_t"):
            return "", []
        conversion, arguments = self.value(target, f"(*{parameter.name})")
        if len(arguments) != 1:
            return "", []
        nothing = '"?"' if conversion == "%s" else "0"
        stored = f"!result && {parameter.name} ? {arguments[0]} : {nothing}"
        return f" -> {conversion}", [stored]

    def call(self, symbol: str, prototype: Prototype) -> str:
        shown, arguments = [], []
        for parameter in prototype.parameters:
            if parameter == OWN_VERSION:
                continue
            pieces = [self.value(parameter.type, parameter.name)]
            if prototype.result == self.api.result_type:
                pieces.append(self.output(parameter))
            shown.append(f"{parameter.name}=" + "".join(text for text, _ in pieces))
            arguments += [argument for _, some in pieces for argument in some]
        text = f"{symbol}({', '.join(shown) if prototype.declared else '...'})"
        if prototype.result != "void":
            conversion, some = self.value(prototype.result, "result")
            text += f" = {conversion}"
            arguments += some
        return "call_trace(" + ", ".join([f'"{text}"', *arguments]) + ");"

    def enum_namers(self) -> list[str]:
        """Functions that name enumerators. They use no switch, as some values have two names."""
        return [
            f"static const char *name_of_{enum.split()[1]}(long value)\n{{\n"
            + "".join(
                f'    if (value == {name}) return "{name}";\n'
                for name in self.header.enumerators[enum]
            )
            + '    return "(invalid)";\n}\n'
            for enum in sorted(self.enums)
        ]


def default_to_per_thread_stream(api: Description, prototype: Prototype) -> list[str]:
    lines = []
    for parameter in prototype.parameters:
        name = parameter.name
        if parameter.type == api.stream_type:
            lines.append(f"if (!{name}) {name} = {api.per_thread_stream};")
        elif parameter.type == f"const {api.launch_config_type} *":
            member = api.launch_config_stream
            lines += [
                f"{api.launch_config_type} copy;",
                f"if ({name} && !{name}->{member})",
                f"    copy = *{name}, copy.{member} = {api.per_thread_stream}, {name} = &copy;",
            ]
    return lines


def define_overload(api: Description, call: Call) -> list[str]:
    if not call.implementation or call.implementation.overload is None:
        return []
    fields = [("name", f'"{call.export.name}"'), *call.implementation.overload]
    initializer = ", ".join(f".{field} = {constant}" for field, constant in fields)
    return [f"static const {api.overload_type} overload = {{{initializer}}};"]


def do_the_work(api: Description, call: Call) -> list[str]:
    """Statements that call the implementation, or refuse, and leave the answer in `result`."""
    export, prototype, implementation = call.export, call.prototype, call.implementation
    if implementation:
        arguments = [] if implementation.overload is None else ["&overload"]
        arguments += [parameter.name for parameter in prototype.parameters]
        work = f"{implementation.function}({', '.join(arguments)})"
    else:
        refusal = "REFUSED_QUERY" if "query" in export.flags else "REFUSED_WORK"
        work = f'refuse("{export.name}", {refusal})'

    if prototype.result == "void":
        return [f"{work};"]
    if not implementation and prototype.result != api.result_type:
        return [f"{work};", f"{prototype.result} result = {{0}};"]
    if implementation and prototype.result == api.result_type:
        code = api.out_of_memory if "fails_for_memory" in export.flags else api.general_failure
        work = f'(UNLIKELY(call_failing) && call_is_to_fail("{export.name}") ? {code} : {work})'
    if implementation and api.check_initialized and "early" not in export.flags:
        work = f"{api.check_initialized}() ?: {work}"
    if implementation and "acquires" in export.flags:
        return [
            f"{api.result_type} result = {api.unavailable};",
            "if (call_begin_acquiring()) {",
            f"    result = {work};",
            "    call_end_acquiring();",
            "}",
        ]
    return [f"{prototype.result} result = {work};"]


def enter_as_guest(function: str, prototype: Prototype) -> list[str]:
    """Statements that make a call safe on a small stack, and on a thread that may be cancelled."""
    names = [parameter.name for parameter in prototype.parameters]
    sizes = " + ".join(f"align_up(sizeof(__typeof__((void)0, {name})), 8)" for name in names)
    arguments = ", ".join([function, sizes or "0", *names])
    return [f"MOVE_TO_LARGE_STACK({arguments})", "POSTPONE_CANCELLATION;"]


def wrapper(name: str, suffix: str, call: Call, tracer: Tracer) -> str:
    api, export, prototype = tracer.api, call.export, call.prototype
    lines = define_overload(api, call)
    if "trivial" not in export.flags:
        lines += enter_as_guest(name, prototype)
    if "sets_errno" not in export.flags:
        lines.append("KEEP_ERRNO;")
    if "cleanup" in export.flags:
        lines.append("PROGRAM_IGNORES_RESULT;")
    if suffix == "_ptsz":
        lines += default_to_per_thread_stream(api, prototype)
        if export.name in api.per_thread_lookups:
            lines.append(f"if (!flags) flags = {api.per_thread_lookup_flag};")
    if suffix == "_ptds":
        lines.append("USE_PER_THREAD_STREAM;")
    lines += do_the_work(api, call)
    if (
        api.record_result
        and prototype.result == api.result_type
        and export.name not in api.unrecorded
    ):
        lines.append(f"result = {api.record_result}(result);")
        if api.log_failure:
            lines.append(f'if (UNLIKELY(result)) {api.log_failure}("{export.name}", result);')
    lines += ["if (UNLIKELY(call_tracing))", f"    {tracer.call(export.name + suffix, prototype)}"]
    if call.returns_struct:
        struct, _, member = api.result_struct.partition(".")
        lines.append(f"return ({struct}){{.{member} = result}};")
        prototype = replace(prototype, result=struct)
    elif prototype.result != "void":
        lines.append("return result;")
    body = "".join(f"    {line}\n" for line in lines)
    return f"static {prototype.declare(name)}\n{{\n{body}}}\n"


def context_adder(name: str, api: Description, prototype: Prototype) -> str:
    """A function that calls the wrapper of the form with a context, which must come before it."""
    arguments = [*(parameter.name for parameter in prototype.parameters), api.default_context]
    work = f"{name}{api.context_suffix}({', '.join(arguments)})"
    return f"static {prototype.declare(name)}\n{{\n    return {work};\n}}\n"


def read_calls(folder: Path, major: int, served: int, header: Header) -> list[Call]:
    """The calls of the major version `served`, in the build for `major`."""
    api = read_description(folder)
    implemented = read_implemented(folder, major, api.function_prefix)
    implemented |= read_implemented(folder, served, api.function_prefix)
    undeclared = Prototype(api.result_type, (), declared=False)  # all that a refusal needs to know
    calls = []
    for export in read_exports(folder, served):
        implementation, own = implemented.get(export.name), api.function_prefix + export.name
        if api.lists_only_implemented and not implementation:
            continue
        sources = [own, export.name]  # the names whose prototype may be used, the best first
        lacks_context = bool(api.context_suffix) and export.name + api.context_suffix in implemented
        if lacks_context:
            sources = [export.name + api.context_suffix]
        if implementation and served != major:  # the headers of `served` are not at hand
            function = implementation.function
            sources = [function, *sources, function.removeprefix(api.function_prefix)]
        prototype = next(filter(None, map(header.prototypes.get, sources)), undeclared)
        if implementation and not prototype.declared:
            sys.exit(f"release {major}'s headers lack {export.name}: declare {own} in toolkit.h")
        if lacks_context:
            prototype = replace(prototype, parameters=prototype.parameters[:-1])
        returns_struct = prototype.result == api.result_struct.partition(".")[0]
        if returns_struct:
            prototype = replace(prototype, result=api.result_type)
        if not implementation and api.takes_device_pointers and prototype.result == api.result_type:
            prototype = undeclared  # there are hundreds, and their traces are slow to compile
        if implementation and export.name in api.takes_version:
            rest = (parameter for parameter in prototype.parameters if parameter != OWN_VERSION)
            prototype = replace(prototype, parameters=(OWN_VERSION, *rest))
        calls.append(Call(export, prototype, implementation, returns_struct, lacks_context))
    return calls


def declare_functions(api: Description, calls: list[Call], header: Header) -> str:
    """Prototypes for the C functions named after their exports. entry.h declares the others."""
    lines = []
    for call in calls:
        own, prototype = api.function_prefix + call.export.name, call.prototype
        if call.implementation and call.implementation.function == own:
            if call.implementation.overload is not None:
                overload = Parameter(f"const {api.overload_type} *", "overload")
                prototype = replace(prototype, parameters=(overload, *prototype.parameters))
            if own not in header.prototypes:
                lines.append(prototype.declare(own) + ";\n")
    return (f"{api.overload_type};\n" if api.overload_type else "") + "".join(lines)


def define_codes(api: Description) -> str:
    return CODES.format(
        api=api,
        invalid_handle=api.invalid_handle or api.invalid_value,
        backend_missing=api.backend_missing or api.general_failure,
        keep_reason=api.keep_reason or "NULL",
    )


def generate(folder: Path, major: int, header: Header) -> tuple[str, str]:
    """The C source, and the header of prototypes."""
    api = read_description(folder)
    calls = read_calls(folder, major, major, header)
    implemented = read_implemented(folder, major, api.function_prefix)
    if strays := implemented.keys() - {call.export.name for call in calls}:
        sys.exit(f"implemented.list: release {major} does not export {', '.join(sorted(strays))}")

    tracer = Tracer(api, header)
    wrappers, tables = [], []
    names: dict[
        tuple[str, Implementation | None], str
    ] = {}  # two major versions share most wrappers
    earlier = api.earlier_major(major)
    for served in filter(None, [major, earlier]):
        rows = {}
        served_calls = read_calls(folder, major, served, header)
        for call in sorted(served_calls, key=lambda call: call.lacks_context):
            takes_version = OWN_VERSION in call.prototype.parameters
            facts = f"{bool(call.implementation)}, {takes_version}".lower()
            for suffix in call.export.suffixes:
                symbol = call.export.name + suffix
                key = symbol, call.implementation
                if key not in names:
                    name = f"entry_{symbol}" if served == major else f"entry_{served}_{symbol}"
                    names[key] = name
                    wrappers.append(
                        context_adder(name, api, call.prototype)
                        if call.lacks_context
                        else wrapper(name, suffix, call, tracer)
                    )
                rows[symbol] = f'    {{"{symbol}", {names[key]}, {facts}}},\n'
        tables.append(
            TABLE.format(
                face=folder.name,
                major=served,
                rows="".join(rows[symbol] for symbol in sorted(rows)),
                earlier=f"&{folder.name}_face_{earlier}" if earlier and served == major else "NULL",
            )
        )

    source = SOURCE.format(
        banner=BANNER,
        face=folder.name,
        folder=folder.resolve().relative_to(Path(__file__).resolve().parents[2]),
        api=api,
        codes=define_codes(api) if folder.resolve().parent.name == "libs" else "",
        functions="\n".join(tracer.enum_namers() + wrappers),
        tables="\n".join(reversed(tables)),
    )
    return source, f"{BANNER}#pragma once\n\n{declare_functions(api, calls, header)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds face.conf, the lists and toolkit.h")
    parser.add_argument("major", type=int)
    parser.add_argument("source", type=Path)
    parser.add_argument("prototypes", type=Path)
    parser.add_argument("compiler", nargs=argparse.REMAINDER, help="with its include flags")
    args = parser.parse_args()

    header = Header(args.compiler, args.folder / "toolkit.h")
    source, prototypes = generate(args.folder, args.major, header)
    args.source.write_text(source, encoding="utf-8")
    args.prototypes.write_text(prototypes, encoding="utf-8")


if __name__ == "__main__":
    main()
