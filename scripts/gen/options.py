#!/usr/bin/env python3
"""Rewrites everything that is generated from option_table.py and quirk_table.py.

That is two C tables, and the sections between "BEGIN generated" and "END generated" in the
accel-run script, the completion, the manual page and docs/usage.md. They are committed, so that the
script runs from a checkout.
"""

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from option_table import COMMANDS, GROUPS, VARIABLES_ONLY, Kind, Option
from quirk_table import QUIRKS, Quirk

ROOT = Path(__file__).resolve().parents[2]
ROWS = [row for group in GROUPS for row in group]
OPTIONS = [row for row in ROWS if row.kind != Kind.COMMAND]
HELP_WIDTH, HELP_INDENT = 81, 20
UNBREAKABLE_SPACE = "\N{NO-BREAK SPACE}"
SECTION = re.compile(r"(BEGIN generated ([\w-]+).*\n)(?:.*\n)*?(.*END generated)")

Lines = Iterator[str]


def identifier(name: str) -> str:
    return name.replace("-", "_")


def variable(option: Option) -> str:
    return "ACCEL_" + identifier(option.name).upper()


def synopsis(option: Option, value: str) -> str:
    return (
        f"--{option.name}[={value}]" if option.implied_value else f"--{option.name} {value}".strip()
    )


def flags(options: Iterable[Option], suffix: str = "") -> str:
    """A pattern of the shell's `case` that matches any of the options."""
    return " | ".join(f"--{option.name}{suffix}" for option in options)


# The accel-run script.


def help_text() -> Lines:
    yield "    cat <<'END'"
    for group in GROUPS:
        for row in filter(lambda row: row.help, group):
            head = f"  {synopsis(row, row.value)} "
            if len(head) > HELP_INDENT:
                yield head.rstrip()
                head = ""
            default = f"(default: {row.default})" if row.default else ""
            yield textwrap.fill(
                f"{row.help} {default.replace(' ', UNBREAKABLE_SPACE)}",
                HELP_WIDTH,
                initial_indent=head.ljust(HELP_INDENT),
                subsequent_indent=" " * HELP_INDENT,
                break_long_words=False,
            ).replace(UNBREAKABLE_SPACE, " ")
        yield ""
    yield "END"


def cases_with_value() -> Lines:
    for option in filter(lambda option: option.value, OPTIONS):
        if option.is_repeatable:
            values = f"accel_{identifier(option.name)}"
            yield (
                f"    --{option.name}) {values}=${{{values}:+${values},}}$2 && "
                f'export {variable(option)}="${values}" ;;'
            )
        else:
            yield f'    --{option.name}) export {variable(option)}="$2" ;;'
    commands = flags(command for command in COMMANDS if command.value)
    yield f"    {commands}) accel_command=${{1#--}} accel_file=$2 ;;"


def repeated_values() -> Lines:
    yield " ".join(f"accel_{identifier(o.name)}=''" for o in OPTIONS if o.is_repeatable)


def cases_without_value() -> Lines:
    for option in OPTIONS:
        if option.implied_value or not option.value:
            yield f"    --{option.name}) export {variable(option)}={option.implied_value or 1} ;;"
    commands = flags(command for command in COMMANDS if not command.value)
    yield f"    {commands}) accel_command=${{1#--}} accel_file= ;;"
    for row in filter(lambda row: not row.value, ROWS):
        yield f'    --{row.name}=*) fail "--{row.name} takes no value" ;;'


def absolute_paths() -> Lines:
    for name in (variable(option) for option in OPTIONS if option.kind == Kind.PATH):
        yield f"case ${{{name}-}} in [!/]*) {name}=$PWD/${name} ;; esac"


# The completion.


def completion_without_value() -> Lines:
    yield f"        {flags(row for row in ROWS if not row.value)} | --help) ;;"
    for name in (option.name for option in OPTIONS if option.implied_value):
        yield f"        --{name}) [[ ${{COMP_WORDS[i + 1]}} != = ]] || option=--{name} ;;"


def completion_offers() -> Lines:
    for option in OPTIONS:
        if words := ("all",) * (option.kind == Kind.SET) + option.choices + option.suggestions:
            yield f"    --{option.name},*) offer=(-W '{' '.join(words)}') ;;"
    files = flags(
        (row for row in ROWS if row.value == "FILE" or (row.value and row in COMMANDS)), ",*"
    )
    yield f"    {files}) offer=(-f) ;;"
    yield f"    ,-*) offer=(-W '{' '.join(f'--{row.name}' for row in ROWS)} --help') ;;"


# The manuals.


def description(row: Option) -> str:
    return row.description or f"{row.help[0].upper()}{row.help[1:]}."


def full_synopsis(row: Option) -> str:
    return synopsis(row, "|".join(row.choices) if row.kind == Kind.CHOICE else row.value)


def effect(quirk: Quirk) -> str:
    settings = ", ".join(f"`{name}={value}`" for name, value in quirk.variables.items())
    settings = settings.replace("$accel_cache", "CACHE").replace("$accel_lib", "LIB")
    notice = ", and says so" if quirk.notice else ""
    parts = [
        settings and f"Sets {settings}{notice}",
        f"Adds `{quirk.flag[1]}` to `{quirk.flag[0]}`{notice}" if quirk.flag else "",
        "Says which build to install when there is no PTX" if quirk.advice else "",
        quirk.effect,
    ]
    return " ".join(f"{part}." for part in parts if part)


def markdown_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def markdown_options() -> Lines:
    yield from ("", markdown_row("Option", "Variable", "Meaning", "Default"), "|---|---|---|---|")
    for o in OPTIONS:
        yield markdown_row(f"`{full_synopsis(o)}`", f"`{variable(o)}`", description(o), o.default)
    yield ""


def markdown_quirks() -> Lines:
    yield from ("", markdown_row("Quirk", "For", "Versions", "What it does", "Why"))
    yield "|---|---|---|---|---|"
    for q in QUIRKS:
        yield markdown_row(f"`{q.name}`", q.application, q.versions, effect(q), q.reason)
    yield ""


def roff(markdown: str) -> str:
    """Keeps only the text of links, and sets code in bold."""
    text = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", markdown)
    text = re.sub(r"`([^`]+)`", lambda code: r"\fB" + code[1].replace("-", r"\-") + r"\fR", text)
    lines = textwrap.wrap(text, 100, break_long_words=False, break_on_hyphens=False)
    return "\n".join(r"\&" + line if line.startswith((".", "'")) else line for line in lines)


def roff_entries(rows: list[Option]) -> Lines:
    for row in filter(lambda row: row.help, rows):
        yield from (".TP", roff(f"`{full_synopsis(row)}`"), roff(description(row)))
        if row.default:
            yield roff(f"The default is {row.default}.")


def roff_variables() -> Lines:
    for option in OPTIONS:
        yield f".BR {variable(option)} {'.' if option is OPTIONS[-1] else ','}"


def roff_quirks() -> Lines:
    for quirk in QUIRKS:
        yield from (".TP", roff(f"`{quirk.name}`"))
        yield roff(f"For {quirk.application} ({quirk.versions}). {effect(quirk)} {quirk.reason}")


# The C tables.

C_HEADING = "/* {} Generated by scripts/gen/options.py from scripts/gen/{}. */"


def c_string(text: str) -> str:
    return json.dumps(text)


def c_choices(option: Option) -> Lines:
    """A choice's position in the array is its enumerator, or for a set the number of its bit."""
    yield f"static const char *const {identifier(option.name)}_choices[] = {{"
    for choice in option.choices:
        constant = option.constants + identifier(choice).upper()
        index = f"__builtin_ctz({constant})" if option.kind == Kind.SET else constant
        yield f"    {f'[{index}] = ' if option.constants else ''}{c_string(choice)},"
    yield from ("    NULL,", "};")


def expected_value(option: Option) -> str:
    if option.kind == Kind.SET:
        return f"expected all, or some of {', '.join(option.choices)}"
    if option.choices:
        return f"expected {', '.join(option.choices[:-1])} or {option.choices[-1]}"
    return f"expected a whole number from 1 to {option.maximum}" if option.maximum else ""


def c_option(option: Option) -> Lines:
    member = option.member or identifier(option.name)
    kind = Kind.TEXT if option.kind == Kind.PATH else option.kind
    yield f'    {{.variable = "{variable(option)}",'
    if option in OPTIONS:
        yield f'     .name = "{option.name}",'
    if option.choices:
        yield f"     .choices = {identifier(option.name)}_choices,"
    if option.maximum:
        yield f"     .maximum = {option.maximum},"
    if expected := expected_value(option):
        yield f"     .expected = {c_string(expected)},"
    yield f"     {kind.name}_OPTION({member})}},"


def c_option_table() -> Lines:
    yield C_HEADING.format("The ACCEL_* variables, for options.c.\n *", "option_table.py")
    for option in OPTIONS + VARIABLES_ONLY:
        if option.choices:
            yield from ("", *c_choices(option))
    yield from ("", "static const struct option_spec option_specs[] = {")
    for option in OPTIONS + VARIABLES_ONLY:
        yield from c_option(option)
    yield "};"


def c_quirk_table() -> Lines:
    yield C_HEADING.format("The quirks, as rows of `struct quirk`.\n *", "quirk_table.py")
    for quirk in QUIRKS:
        strings = {"name": quirk.name}
        if quirk.only_for:
            if not (quirk.variables or quirk.flag) or "$" in "".join(quirk.variables.values()):
                sys.exit(f"{quirk.name}: only_for needs a flag, or variables with plain values")
            strings |= {name: text for name, text in vars(quirk.only_for).items() if text}
        if quirk.flag:
            if not quirk.only_for:
                sys.exit(f"{quirk.name}: a flag needs only_for")
            strings["flag_variable"], strings["flag"] = quirk.flag
        if quirk.notice:
            if not quirk.only_for:
                sys.exit(f"{quirk.name}: a notice needs only_for, or every run would print it")
            strings["notice"] = quirk.notice
        if quirk.advice:
            strings["application"] = quirk.application
            strings["advice_file_prefix"] = quirk.advice.file_prefix
            strings["advice"] = quirk.advice.text
        fields = [f".{name} = {c_string(text)}" for name, text in strings.items()]
        if quirk.variables:
            pairs = (f"{{{c_string(n)}, {c_string(v)}}}" for n, v in quirk.variables.items())
            fields.append(f".variables = {{{', '.join(pairs)}}}")
        yield ""
        yield ",\n      ".join([f"QUIRK({identifier(quirk.name).upper()}", *fields]) + ")"


def text_of(lines: Lines) -> str:
    return "".join(f"{line}\n" for line in lines)


def with_sections(path: str, sections: dict[str, Lines]) -> str:
    old = (ROOT / path).read_text(encoding="utf-8")
    new = SECTION.sub(lambda found: found[1] + text_of(sections.pop(found[2])) + found[3], old)
    if sections:
        sys.exit(f"{path} has no 'BEGIN generated' line for: {', '.join(sections)}")
    return new


def generate() -> dict[str, str]:
    """What each file should hold."""
    sections = {
        "scripts/accel-run": {
            "help": help_text(),
            "options-with-value": cases_with_value(),
            "repeated-values": repeated_values(),
            "options-without-value": cases_without_value(),
            "absolute-paths": absolute_paths(),
        },
        "packaging/completion.bash": {
            "options-without-value": completion_without_value(),
            "offers": completion_offers(),
        },
        "packaging/accel-run.1": {
            "options": roff_entries(OPTIONS),
            "commands": roff_entries(COMMANDS),
            "variables": roff_variables(),
            "quirks": roff_quirks(),
        },
        "docs/usage.md": {"options": markdown_options(), "quirks": markdown_quirks()},
    }
    return {path: with_sections(path, parts) for path, parts in sections.items()} | {
        "base/run/option_table.def": text_of(c_option_table()),
        "base/run/quirk_table.def": text_of(c_quirk_table()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a file is out of date")
    only_check = parser.parse_args().check
    for name, text in generate().items():
        path = ROOT / name
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if only_check:
            sys.exit(f"{name} is out of date: run scripts/gen/options.py")
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
