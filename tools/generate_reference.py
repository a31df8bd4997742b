"""Writes docs/cli.md and docs/api.md from the commands' help and the docstrings, and the typed keywords."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click
from public_surface import MADE_BY_GFORMAT, MODULES, commands, exports, members, options, own_doc, signature

from gformat._builder.options import BuildOptions
from gformat._formats.options import ReadOptions
from gformat._runtime.options import declared
from gformat._tasks.options import JobOptions

ROOT = Path(__file__).parents[1]
KEYWORDS = "gformat/_commands/keywords.py"
TORCH_KEYWORDS = "gformat/torch/_keywords.py"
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
_SECTION = re.compile(r"(Args|Keyword Args|Attributes|Returns|Yields|Raises|Examples?|Notes?):")
_ENTRY = re.compile(r"^([\w*]+(?:, \w+)*): ", re.MULTILINE)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def cli_page() -> Iterator[str]:
    yield _CLI_INTRODUCTION
    for name, command in commands().items():
        context = click.Context(command, info_name=name)
        yield f"## {name}\n\n`gformat {name} {' '.join(command.collect_usage_pieces(context))}`\n"
        for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
            if paragraph.startswith("\b"):  # click's mark for text that must not be wrapped
                paragraph = f"```text{paragraph[1:]}\n```"
            yield paragraph + "\n"
        yield "| Option | Meaning |\n| --- | --- |"
        records = [flag.get_help_record(context) for flag in command.params if isinstance(flag, click.Option)]
        for spelling, meaning in filter(None, records):
            yield f"| `{_cell(spelling)}` | {_cell(meaning)} |"
        yield ""


def markdown(docstring: str) -> str:
    """Turns the sections of a docstring into lists, and its examples into code blocks."""
    blocks = []
    for paragraph in docstring.split("\n\n"):
        title, _, body = paragraph.partition("\n")
        if _SECTION.fullmatch(title):
            blocks.append(f"**{title}**")
            paragraph = body
        paragraph = textwrap.dedent(paragraph)
        if paragraph.startswith(">>>"):
            blocks.append(f"```pycon\n{paragraph}\n```")
        elif _ENTRY.match(paragraph):
            blocks.append(_ENTRY.sub(r"- `\1`: ", paragraph))
        else:
            blocks.append(paragraph)
    return "\n\n".join(blocks)


def _call(name: str, value: object) -> str:
    if inspect.isfunction(value):
        return f"`{name}{signature(value)}`"
    return f"`{name}`"


def _members(cls: type) -> Iterator[str]:
    """A list of the members that a paragraph explains, and then a section for each of the others."""
    listed, bare, sections = [], [], []
    for name, member in members(cls):
        text = own_doc(member)
        if "\n\n" in text:
            sections.append(f"#### {cls.__name__}.{name}\n\n{_call(name, member)}\n\n{markdown(text)}\n")
        elif text:
            listed.append(f"- {_call(name, member)}: {' '.join(text.split())}")
        else:
            bare.append(_call(name, member))
    if bare:
        listed.append(f"- {', '.join(bare)}")
    if listed:
        yield "\n".join(listed) + "\n"
    yield from sections


def _entry(name: str, value: object) -> Iterator[str]:
    yield f"### {name}\n"
    text = markdown(own_doc(value))
    if inspect.isclass(value) and issubclass(value, Exception):
        bases = ", ".join(base.__name__ for base in value.__bases__)
        yield f"Derives from {bases}. {text}".rstrip() + "\n"
        return
    keywords = None
    if name not in MADE_BY_GFORMAT:
        yield f"`{name}{signature(value)}`\n"
        keywords = options(value)
    if text:
        yield text + "\n"
    if keywords:
        yield "`**options` stands for " + ", ".join(f"`{keyword}`" for keyword in keywords) + ".\n"
    if inspect.isclass(value):
        yield from _members(value)


def api_page() -> Iterator[str]:
    yield _API_INTRODUCTION
    for module in MODULES:
        yield f"## {module}\n"
        for name, value in exports(module):
            yield from _entry(name, value)


def _keywords(kind: type) -> Iterator[str]:
    for name, field in declared(kind).items():
        annotation = field.type.replace("'", '"')
        if name.endswith("dtype"):
            annotation = f"DTypeLike | {annotation}".replace(" | DType |", " |")
        if field.default is None and not annotation.endswith(("None", "ColumnName")):
            annotation += " | None"
        yield f"    {name}: {annotation}"


def keywords_module() -> Iterator[str]:
    """Type checkers do not run code, so the keywords must stand in a file. Its imports are kept by hand."""
    head, _, _ = (ROOT / KEYWORDS).read_text().partition("\n\nclass ")
    yield head + "\n"
    yield "class WriteKeywords(TypedDict, total=False):"
    yield from _keywords(BuildOptions)
    yield from _keywords(JobOptions)
    yield "\n\nclass ConvertKeywords(WriteKeywords, total=False):"
    yield from _keywords(ReadOptions)


def torch_keywords_module() -> Iterator[str]:
    from gformat.sampling._options import LinkOptions, SamplerOptions
    from gformat.torch._loaders.options import Options

    head, _, _ = (ROOT / TORCH_KEYWORDS).read_text().partition("\n\n\nclass ")
    yield head
    for name, kind in (("Sampler", SamplerOptions), ("Link", LinkOptions), ("Loader", Options)):
        yield f"\n\nclass {name}Keywords(TypedDict, total=False):"
        yield from (f"    {field.name}: {field.type}".replace("'", '"') for field in dataclasses.fields(kind))


def pages() -> dict[str, str]:
    """The generated files, by their paths."""
    lines = {KEYWORDS: keywords_module(), TORCH_KEYWORDS: torch_keywords_module()}
    lines |= {"docs/cli.md": cli_page(), "docs/api.md": api_page()}
    return {path: "\n".join(each).rstrip() + "\n" for path, each in lines.items()}


if __name__ == "__main__":
    for file_name, page in pages().items():
        (ROOT / file_name).write_text(page, "utf-8")
