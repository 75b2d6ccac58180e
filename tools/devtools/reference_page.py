"""The text of docs/reference.md. It does not depend on which peers or GPUs a machine has."""

import ast
import itertools
import json
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .host import ROOT, ToolError

Entry = dict[str, Any]

PACKAGE = ROOT / "python/warpgauge"
HELP_COLUMN = 30
INTRODUCTION = """\
# Reference

Every [command](#commands), [setting](#settings), [benchmark](#benchmarks) and
[Python operator](#python-operators). `make docs` writes this page from `--help`, `warpgauge list`
and the source of `warpgauge.ops`, so edit those and not the page."""


class HelpLayoutError(ToolError):
    """CLI11 lays out --help in another way from release 2.5 on."""


def _ask(program: Path, *words: str) -> str:
    if not program.is_file():
        raise ToolError(f"{program} is missing; run `make`")
    done = subprocess.run([program, *words], capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise ToolError(done.stderr.strip().removeprefix("warpgauge: "))
    return done.stdout


def _escaped(text: str) -> str:
    """Plain text as Markdown. What it has in backticks stays code."""
    return re.sub(r"(`[^`]*`)|([*<\[\\])", lambda found: found[1] or "\\" + found[2], text)


def _codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    cells = ((cell.replace("|", "\\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _help_entries(text: str, heading: str) -> Iterator[tuple[str, str]]:
    """Names with their help, which is on the next line if the name is long."""
    block = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0].rstrip()
    for entry in filter(None, re.split(r"\n(?=  \S)", block)):
        name, is_long, rest = entry.partition("\n")
        if not is_long:
            name, rest = entry[:HELP_COLUMN], entry[HELP_COLUMN:]
        yield name.strip().removesuffix(" REQUIRED").replace(",", ", "), rest.strip()


def _command(name: str, text: str) -> Iterator[str]:
    summary, has_usage, rest = text.partition("\nUsage: ")
    if not has_usage:
        raise HelpLayoutError("cannot read this layout of --help; build with CLI11 2.4 or older")
    yield f"### {name}"
    yield _escaped(summary.removesuffix(".")) + "."
    yield f"```\n{rest.splitlines()[0]}\n```"
    entries = [*_help_entries(text, "Positionals"), *_help_entries(text, "Options")]
    rows = [(f"`{each}`", _escaped(about)) for each, about in entries if each != "-h, --help"]
    yield _table(["Argument", "Meaning"], rows)
    _, *after_options = text.partition("\nOptions:\n")[2].strip().split("\n\n")
    yield from (_escaped(each) for each in after_options if not each.startswith("Subcommands:"))


def _commands(program: Path) -> Iterator[str]:
    yield "## Commands"
    yield "An option with `...` may repeat. [The command line](cli.md) gives the rules they share."
    top = _ask(program, "--help")
    yield from _command("warpgauge", top)
    commands = dict(_help_entries(top, "Subcommands"))
    rows = [(f"[`{name}`](#warpgauge-{name})", _escaped(about)) for name, about in commands.items()]
    yield _table(["Command", "Does"], rows)
    for name in commands:
        yield from _command(f"warpgauge {name}", _ask(program, name, "--help"))


def _settings(listing: str) -> Iterator[str]:
    block = listing.partition("for any benchmark:\n")[2].partition("\n\n")[0]
    settings = re.findall(r"^ +(\w+)=(\S*) +(.*)", block, re.MULTILINE)
    yield "## Settings"
    yield "`--set KEY=VALUE` takes these for any benchmark, beside the benchmark's own parameters."
    rows = [(f"`{key}`", value and f"`{value}`", _escaped(about)) for key, value, about in settings]
    yield _table(["Key", "Default", "Meaning"], rows)


def _parameter(parameter: Entry) -> str:
    default, about = parameter["default"], parameter["help"]
    if isinstance(default, bool):
        default = "on" if default else "off"
    elif isinstance(default, float):
        default = f"{default:g}"
    elif isinstance(default, list):
        default = "x".join(map(str, default))
    name = parameter["name"] if default in (None, "") else f"{parameter['name']}={default}"
    choices = parameter.get("choices", [])
    if set(choices) <= set(re.split(r"[ ,;:]+", about)):
        return f"- `{name}`: {_escaped(about)}"
    if about.startswith("one of "):
        return f"- `{name}`: {_codes(choices)}"
    return f"- `{name}`: {_escaped(about)} ({_codes(choices)})"


def _benchmark(entry: Entry) -> Iterator[str]:
    facts = [_escaped(entry["summary"])]
    if entry["aliases"]:
        facts.append(f"Also called {_codes(entry['aliases'])}")
    if entry["bytes"]:
        types = f", in {', '.join(entry['dtypes'])}" if entry["dtypes"] else ""
        facts.append(f"Implemented by {_codes(entry['impls'])}{types}")
        facts += [f"Bytes: {_escaped(entry['bytes'])}", f"FLOPs: {_escaped(entry['flops'])}"]
    yield f"**`{entry['name']}`**: {'. '.join(facts)}."
    if entry["parameters"]:
        yield "\n".join(map(_parameter, entry["parameters"]))


def _benchmarks(catalogue: list[Entry]) -> Iterator[str]:
    yield "## Benchmarks"
    yield (
        "Each benchmark is followed by its parameters for `--set`, with their defaults. A probe\n"
        "sweeps a parameter that has no default. The first type is the default. In formulas, n is\n"
        "the number of elements in the shape, w its last dimension, and s the bytes of an element."
    )
    by_name = sorted(catalogue, key=lambda entry: entry["name"])
    for group, entries in itertools.groupby(by_name, lambda entry: entry["name"].split("/")[0]):
        yield f"### {group}"
        for entry in entries:
            yield from _benchmark(entry)


def _functions(module: str) -> Iterator[ast.FunctionDef]:
    """The public functions that a module defines, or exports by `from .x import f as f`."""
    for node in ast.parse((PACKAGE / f"{module}.py").read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            yield node
        elif isinstance(node, ast.ImportFrom) and node.level == 1 and node.module:
            exported = {each.name for each in node.names if each.asname == each.name}
            functions = _functions(node.module) if exported else ()
            yield from (each for each in functions if each.name in exported)


def _python_operators() -> Iterator[str]:
    yield "## Python operators"
    yield "The functions of [`warpgauge.ops`](python.md). The [benchmarks](#op) give the formulas."
    rows = []
    for function in sorted(_functions("ops"), key=lambda each: each.name):
        for argument in ast.walk(function.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        remarks = " ".join((ast.get_docstring(function) or "").split())
        rows.append((f"`{function.name}({ast.unparse(function.args)})`", _escaped(remarks)))
    yield _table(["Call", "Remarks"], rows)


def reference_page(program: Path) -> str:
    blocks = [
        INTRODUCTION,
        *_commands(program),
        *_settings(_ask(program, "list", "memory/dram")),
        *_benchmarks(json.loads(_ask(program, "list", "--json"))),
        *_python_operators(),
    ]
    return "\n\n".join(blocks) + "\n"
