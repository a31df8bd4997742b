"""Writes docs/cli.md and docs/api.md from the commands' help and the docstrings."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click
from public_surface import MADE_BY_GFORMAT, MODULES, commands, exports, keywords, members, signature

_CLI_INTRODUCTION = """# Command reference

Each command has a Python function of the same name, whose keywords are the options with underscores. Results go to
standard output, and progress and notes to standard error. No command replaces a file without `--force`, and one that
fails leaves no output behind.

| Exit status | Meaning |
| --- | --- |
| 0 | Done |
| 1 | An input or a `.gf` file is bad, or the system refused |
| 2 | The call is wrong: an option, a name that the file lacks, an output that exists |
| 130 | Interrupted |
"""
_API_INTRODUCTION = """# API reference

Names that are not on this page are private. Get a `Graph` from `gformat.open`, and its partitions, relations, node
types and id maps from the graph: their constructors are private.
"""


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def cli_page() -> Iterator[str]:
    yield _CLI_INTRODUCTION
    for name, command in commands().items():
        context = click.Context(command, info_name=name)
        yield f"## {name}\n\n`gformat {name} {' '.join(command.collect_usage_pieces(context))}`\n"
        for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
            yield (f"```text{paragraph[1:]}\n```" if paragraph.startswith("\b") else paragraph) + "\n"
        yield "| Option | Meaning |\n| --- | --- |"
        options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
        for record in filter(None, (option.get_help_record(context) for option in options)):
            yield f"| `{_cell(record[0])}` | {_cell(record[1])} |"
        yield ""


def _own_doc(value: object) -> str:
    text = getattr(value, "__doc__", None) if callable(value) or inspect.ismemberdescriptor(value) else None
    text = inspect.cleandoc((value.__doc__ if hasattr(value, "__get__") else text) or "")
    return "" if text.startswith((f"{getattr(value, '__name__', '?')}(", "Alias for field")) else text


def api_page() -> Iterator[str]:
    yield _API_INTRODUCTION
    for module in MODULES:
        yield f"## {module}\n"
        for name, value in exports(module):
            if inspect.isclass(value) and issubclass(value, Exception):
                bases = ", ".join(base.__name__ for base in value.__bases__)
                yield f"### {name}\n\nDerives from {bases}. {_own_doc(value)}".rstrip() + "\n"
                continue
            yield f"### {name}\n"
            if name not in MADE_BY_GFORMAT:
                yield f"`{name}{signature(value)}`\n"
            if text := _own_doc(value):
                yield text + "\n"
            if inspect.isclass(value):
                bare = []
                for key, member in members(value):
                    call = f"`{key}{signature(member) if inspect.isfunction(member) else ''}`"
                    if text := _own_doc(member):
                        yield f"- {call}: {' '.join(text.split())}"
                    else:
                        bare.append(call)
                yield f"- {', '.join(bare)}\n" if bare else ""
    yield "## Keywords behind `**options`\n\n| Taken by | Keywords |\n| --- | --- |"
    for takers, parameters in keywords().items():
        yield f"| {takers} | {', '.join(f'`{parameter}`' for parameter in parameters)} |"


def pages() -> dict[str, str]:
    return {"cli.md": "\n".join(cli_page()).rstrip() + "\n", "api.md": "\n".join(api_page()).rstrip() + "\n"}


if __name__ == "__main__":
    for file_name, page in pages().items():
        Path(__file__).parents[1].joinpath("docs", file_name).write_text(page, "utf-8")
