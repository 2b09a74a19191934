#!/usr/bin/env python3
"""Writes the wrappers, the table and the prototypes for one major version of a library."""

import argparse
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from apis import APIS, TAKES_VERSION, Api
from entry_points import Header, Listed, Parameter, Prototype, read_list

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

static {api.result} refuse(const char *name, enum refusal refusal)
{{
    call_refuse(name, refusal);
    return {api.not_supported};
}}

static int refuse_unknown(const char *name)
{{
    KEEP_ERRNO;
    return {api.record}(refuse(name, REFUSED_WORK));
}}

{functions}
{tables}"""

TABLE = """static const struct face_entry entries_{major}[] = {{
{rows}}};

const struct face {face}_face_{major} = {{
    {major}, entries_{major}, COUNT_OF(entries_{major}), refuse_unknown, {earlier}
}};
"""

OWN_VERSION = Parameter("unsigned", "own_version")

# The calls that give something back. A fault that only these return counts as unread.
CLEANS_UP = re.compile("Free(?!Node)|Destroy|Unregister|Release|Unload|Unmap|IpcClose|Reset(_v2)?$")
# These come with every launch, and neither wait nor need room.
TRIVIAL = {"__cudaPushCallConfiguration", "__cudaPopCallConfiguration"}


@dataclass(frozen=True)
class Call:
    """An export, and the function that does its work, or None if it refuses."""

    listed: Listed
    prototype: Prototype
    function: str | None


class Tracer:
    """Chooses the printf conversion and arguments that show a value."""

    def __init__(self, api: Api, header: Header) -> None:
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
        """What a call that succeeded has stored through the parameter, if it is one value."""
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
            if prototype.result == self.api.result:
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
        """Tests rather than a switch, because some values have two names."""
        return [
            f"static const char *name_of_{enum.split()[1]}(long value)\n{{\n"
            + "".join(
                f'    if (value == {name}) return "{name}";\n'
                for name in self.header.enumerators[enum]
            )
            + '    return "(invalid)";\n}\n'
            for enum in sorted(self.enums)
        ]


def default_to_per_thread_stream(api: Api, prototype: Prototype) -> list[str]:
    lines = []
    for parameter in prototype.parameters:
        name = parameter.name
        if parameter.type == api.stream:
            lines.append(f"if (!{name}) {name} = {api.per_thread_stream};")
        elif member := api.stream_members.get(parameter.type):
            lines += [
                f"{parameter.type.removeprefix('const ').removesuffix('*')}copy;",
                f"if ({name} && !{name}->{member})",
                f"    copy = *{name}, copy.{member} = {api.per_thread_stream}, {name} = &copy;",
            ]
    return lines


def do_the_work(api: Api, listed: Listed, prototype: Prototype, function: str | None) -> list[str]:
    """Statements that leave the answer in `result`. Without a function, the call is refused."""
    if function:
        callee, _, leading = function.removesuffix(")").partition("(")
        arguments = filter(None, [leading, *(p.name for p in prototype.parameters)])
        work = f"{callee}({', '.join(arguments)})"
    else:
        refusal = "REFUSED_QUERY" if "query" in listed.flags else "REFUSED_WORK"
        work = f'refuse("{listed.name}", {refusal})'

    if prototype.result == "void":
        return [f"{work};"]
    if not function and prototype.result != api.result:
        return [f"{work};", f"{prototype.result} result = {{0}};"]
    if function and prototype.result == api.result:
        code = api.failures[not re.search("[Aa]lloc|Create$|Create_v", listed.name)]
        work = f'(UNLIKELY(call_failing) && call_is_to_fail("{listed.name}") ? {code} : {work})'
    if function and api.gate and "early" not in listed.flags:
        work = f"{api.gate} ?: {work}"
    if function and "acquires" in listed.flags:
        return [
            f"{api.result} result = {api.unavailable};",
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


def wrapper(name: str, symbol: str, call: Call, tracer: Tracer) -> str:
    api, listed, prototype = tracer.api, call.listed, call.prototype
    lines = [] if listed.name in TRIVIAL else enter_as_guest(name, prototype)
    lines.append("KEEP_ERRNO;")
    if CLEANS_UP.search(listed.name):
        lines.append("RESULT_IS_IGNORED;")
    if symbol.endswith("_ptsz"):
        lines += default_to_per_thread_stream(api, prototype)
        if flags := api.per_thread_flags.get(listed.name):
            lines.append(f"if (!flags) flags = {flags};")
    if symbol.endswith("_ptds"):
        lines.append("USE_PER_THREAD_STREAM;")
    lines += do_the_work(api, listed, prototype, call.function)
    if api.record and prototype.result == api.result and listed.name not in api.unrecorded:
        lines.append(f"result = {api.record}(result);")
        if api.log_failure:
            lines.append(f'if (UNLIKELY(result)) {api.log_failure}("{listed.name}", result);')
    lines += ["if (UNLIKELY(call_tracing))", f"    {tracer.call(symbol, prototype)}"]
    if prototype.result != "void":
        lines.append("return result;")
    body = "".join(f"    {line}\n" for line in lines)
    return f"static {prototype.declare(name)}\n{{\n{body}}}\n"


def read_functions(folder: Path, major: int) -> dict[str, str]:
    return {
        listed.name: APIS[folder.name].prefix + listed.implementation
        for listed in read_list(folder / "implemented.list", major)
    }


def read_calls(folder: Path, major: int, served: int, header: Header) -> list[Call]:
    """The calls of the major version `served`, in the build for `major`."""
    api = APIS[folder.name]
    functions = read_functions(folder, major) | read_functions(folder, served)
    undeclared = Prototype(api.result, (), declared=False)  # all that a refusal needs to know
    calls = []
    for listed in read_list(folder / "exports.list", served):
        function, own = functions.get(listed.name), api.prefix + listed.name
        sources = [own, listed.name]
        if function and served != major:  # whose own headers are not at hand
            sources = [function, *sources, function.removeprefix(api.prefix)]
        prototype = next(filter(None, map(header.prototypes.get, sources)), undeclared)
        if function and not prototype.declared:
            sys.exit(f"release {major}'s headers lack {listed.name}: declare {own} in toolkit.h")
        if not function and api.takes_device_pointers and prototype.result == api.result:
            prototype = undeclared  # there are hundreds, and their traces are slow to compile
        if function and TAKES_VERSION.fullmatch(listed.name):
            rest = (parameter for parameter in prototype.parameters if parameter != OWN_VERSION)
            prototype = replace(prototype, parameters=(OWN_VERSION, *rest))
        calls.append(Call(listed, prototype, function))
    return calls


def generate(folder: Path, major: int, header: Header) -> tuple[str, str]:
    api = APIS[folder.name]
    calls = read_calls(folder, major, major, header)
    if strays := read_functions(folder, major).keys() - {call.listed.name for call in calls}:
        sys.exit(f"implemented.list: release {major} does not export {', '.join(sorted(strays))}")
    declarations = [
        call.prototype.declare(own) + ";\n"
        for call in calls
        if (own := api.prefix + call.listed.name) == call.function and own not in header.prototypes
    ]

    tracer = Tracer(api, header)
    wrappers, tables = [], []
    names: dict[tuple[str, str | None], str] = {}  # two major versions share most wrappers
    earlier = api.also_serves.get(major)
    for served in filter(None, [major, earlier]):
        rows = {}
        for call in read_calls(folder, major, served, header):
            facts = f"{bool(call.function)}, {OWN_VERSION in call.prototype.parameters}".lower()
            for symbol in call.listed.symbols:
                if (symbol, call.function) not in names:
                    name = f"entry_{symbol}" if served == major else f"entry_{served}_{symbol}"
                    names[symbol, call.function] = name
                    wrappers.append(wrapper(name, symbol, call, tracer))
                rows[symbol] = f'    {{"{symbol}", {names[symbol, call.function]}, {facts}}},\n'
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
        functions="\n".join(tracer.enum_namers() + wrappers),
        tables="\n".join(reversed(tables)),
    )
    return source, f"{BANNER}#pragma once\n\n{''.join(declarations)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds toolkit.h and the two lists")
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
