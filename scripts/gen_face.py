#!/usr/bin/env python3
"""Writes the wrappers, the table and the prototypes for one major version of a library."""

import argparse
import re
import sys
from pathlib import Path

from apis import APIS, Api
from entry_points import Header, Listed, Parameter, Prototype, read_list

BANNER = "/* Written by scripts/gen_face.py. */\n"

SOURCE = """{banner}#include "base/cancel.h"
#include "base/large_stack.h"
#include "shim/call.h"
#include "shim/device/default_stream.h"
#include "shim/device/unread.h"
#include "shim/face.h"
#include "shim/{face}/entry.h"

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
static const struct face_entry entries[] = {{
{rows}}};

const struct face {face}_face_{major} = {{{major}, entries, COUNT_OF(entries), refuse_unknown}};
"""

# The calls that give something back. A fault that only these return counts as unread.
CLEANS_UP = re.compile("Free(?!Node)|Destroy|Unregister|Release|Unload|Unmap|IpcClose|Reset(_v2)?$")
# These come with every launch, and neither wait nor need room.
TRIVIAL = {"__cudaPushCallConfiguration", "__cudaPopCallConfiguration"}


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


def enter_as_guest(symbol: str, prototype: Prototype) -> list[str]:
    """Statements that make a call safe on a small stack, and on a thread that may be cancelled."""
    names = [parameter.name for parameter in prototype.parameters]
    sizes = " + ".join(f"align_up(sizeof(__typeof__((void)0, {name})), 8)" for name in names)
    arguments = ", ".join([f"entry_{symbol}", sizes or "0", *names])
    return [f"MOVE_TO_LARGE_STACK({arguments})", "POSTPONE_CANCELLATION;"]


def wrapper(
    symbol: str, listed: Listed, prototype: Prototype, work: list[str], tracer: Tracer
) -> str:
    api = tracer.api
    lines = [] if listed.name in TRIVIAL else enter_as_guest(symbol, prototype)
    lines.append("KEEP_ERRNO;")
    if CLEANS_UP.search(listed.name):
        lines.append("RESULT_IS_IGNORED;")
    if symbol.endswith("_ptsz"):
        lines += default_to_per_thread_stream(api, prototype)
    if symbol.endswith("_ptds"):
        lines.append("USE_PER_THREAD_STREAM;")
    lines += work
    if api.record and prototype.result == api.result and listed.name not in api.unrecorded:
        lines.append(f"result = {api.record}(result);")
        if api.log_failure:
            lines.append(f'if (UNLIKELY(result)) {api.log_failure}("{listed.name}", result);')
    lines += ["if (UNLIKELY(call_tracing))", f"    {tracer.call(symbol, prototype)}"]
    if prototype.result != "void":
        lines.append("return result;")
    body = "".join(f"    {line}\n" for line in lines)
    return f"static {prototype.declare(f'entry_{symbol}')}\n{{\n{body}}}\n"


def generate(folder: Path, major: int, header: Header) -> tuple[str, str]:
    api = APIS[folder.name]
    exports = {
        listed.name: listed
        for served in [major, *api.also_serves.get(major, [])]
        for listed in read_list(folder / "exports.list", served)
    }
    functions = {
        listed.name: api.prefix + listed.implementation
        for listed in read_list(folder / "implemented.list", major)
    }
    if strays := functions.keys() - exports.keys():
        sys.exit(f"implemented.list: release {major} does not export {', '.join(sorted(strays))}")

    tracer = Tracer(api, header)
    undeclared = Prototype(api.result, (), declared=False)  # all that a refusal needs to know
    declarations, wrappers, rows = [], [], {}
    for name, listed in exports.items():
        function, own = functions.get(name), api.prefix + name
        prototype = header.prototypes.get(own) or header.prototypes.get(name, undeclared)
        if function and not prototype.declared:
            sys.exit(f"release {major}'s headers lack {name}: declare {own} in toolkit.h")
        if not function and api.takes_device_pointers and prototype.result == api.result:
            prototype = undeclared  # there are hundreds, and their traces are slow to compile
        if function == own and own not in header.prototypes:
            declarations.append(prototype.declare(own) + ";\n")
        work = do_the_work(api, listed, prototype, function)
        for symbol in listed.symbols:
            wrappers.append(wrapper(symbol, listed, prototype, work, tracer))
            rows[symbol] = f'    {{"{symbol}", entry_{symbol}, {str(bool(function)).lower()}}},\n'

    source = SOURCE.format(
        banner=BANNER,
        face=folder.name,
        api=api,
        functions="\n".join(tracer.enum_namers() + wrappers),
        rows="".join(rows[symbol] for symbol in sorted(rows)),
        major=major,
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
