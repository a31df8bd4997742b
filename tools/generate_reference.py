"""Writes docs/cli.md and docs/api.md from the commands' help and the docstrings, and the typed keywords."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from public_surface import MADE_BY_GFORMAT, MODULES, commands, exports, members, options, own_doc, signature

import gformat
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
types and id maps from the graph: their constructors are private. `help()` and your editor show the same text, with the
errors that each call raises and an example.
"""
_SECTION = re.compile(r"(Args|Keyword Args|Attributes|Returns|Yields|Raises|Examples?|Notes?):")
_ONLY_IN_HELP = re.compile(r"Raises:\n|Examples?:|\s*>>>")
_ENTRY = re.compile(r"^([\w*]+(?:, \w+)*): ", re.MULTILINE)


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _flags(name: str, records: Iterable[tuple[str, str]], explained: dict[tuple[str, str], str]) -> Iterator[str]:
    """A flag that several commands share is explained under the first, which `explained` remembers."""
    by_command: dict[str, list[tuple[str, str]]] = {}
    for record in records:
        by_command.setdefault(explained.setdefault(record, name), []).append(record)
    if name in by_command:
        rows = (f"- `{spelling}`: {' '.join(meaning.split())}" for spelling, meaning in by_command.pop(name))
        yield "\n".join(rows) + "\n"
    for first, shared in by_command.items():
        flags = (re.findall(r"--[\w-]+", spelling)[0] for spelling, _ in shared)
        yield f"As for [{first}](#{first}): {_names(flags)}.\n"


def cli_page() -> Iterator[str]:
    yield _CLI_INTRODUCTION
    explained: dict[tuple[str, str], str] = {}
    for name, command in commands().items():
        context = click.Context(command, info_name=name)
        yield f"## {name}\n\n`gformat {name} {' '.join(command.collect_usage_pieces(context))}`\n"
        for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
            if paragraph.startswith("\b"):  # click's mark for text that must not be wrapped
                paragraph = f"```text{paragraph[1:]}\n```"
            yield paragraph + "\n"
        records = [flag.get_help_record(context) for flag in command.params if isinstance(flag, click.Option)]
        yield from _flags(name, filter(None, records), explained)


def markdown(docstring: str) -> str:
    """Turns the sections of a docstring into lists, and leaves out its errors and examples."""
    blocks = []
    for paragraph in docstring.split("\n\n"):
        if _ONLY_IN_HELP.match(paragraph):
            continue
        title, _, body = paragraph.partition("\n")
        if _SECTION.fullmatch(title):
            if title != "Args:":
                blocks.append(f"**{title}**")
            paragraph = body
        paragraph = textwrap.dedent(paragraph)
        if _ENTRY.match(paragraph):
            paragraph = _ENTRY.sub(r"- `\1`: ", paragraph)
        blocks.append(paragraph)
    return "\n\n".join(blocks)


def _call(name: str, value: object) -> str:
    if inspect.isfunction(value):
        return f"`{name}{signature(value)}`"
    return f"`{name}`"


def _relatives(cls: type) -> list[type]:
    """The classes under which the members that this one shares are explained."""
    if cls is gformat.Graph:
        return [gformat.NodeType, gformat.Relation]
    loader = gformat.torch.NeighborLoader
    public = [value for module in MODULES for _, value in exports(module)]
    bases = [base for base in cls.__mro__[1:] if base in public]
    if not bases and cls is not loader and hasattr(cls, "io_stats"):
        return [loader]
    return bases[:1]


def _own_members(cls: type, relatives: list[type]) -> dict[str, object]:
    """Those that no relative explains."""
    shared = {name: own_doc(member) for relative in relatives for name, member in members(relative)}
    own = {}
    for name, member in members(cls):
        text = own_doc(member)
        is_forwarded = cls is gformat.Graph and name in shared and "\n\n" not in text
        if not is_forwarded and shared.get(name) != text:
            own[name] = member
    return own


def _members(cls: type) -> Iterator[str]:
    """A list of the members that a paragraph explains, and then a section for each of the others."""
    relatives = _relatives(cls)
    listed, bare, sections = [], [], []
    for name, member in _own_members(cls, relatives).items():
        text = markdown(own_doc(member))
        if "\n\n" in text:
            sections.append(f"#### {cls.__name__}.{name}\n\n{_call(name, member)}\n\n{text}\n")
        elif text:
            listed.append(f"- {_call(name, member)}: {' '.join(text.split())}")
        else:
            bare.append(_call(name, member))
    if bare:
        listed.append(f"- {', '.join(bare)}")
    if relatives:
        links = (f"[{relative.__name__}](#{relative.__name__.lower()})" for relative in relatives)
        yield f"For shared members, see {' and '.join(links)}.\n"
    if listed:
        yield "**Members:**\n"
        yield "\n".join(listed) + "\n"
    yield from sections


def _entry(name: str, value: object, listed_under: dict[frozenset[str], str]) -> Iterator[str]:
    """A set of keywords is listed under the first call that takes it, which `listed_under` remembers."""
    yield f"### {name}\n"
    keywords = None
    if name not in MADE_BY_GFORMAT:
        yield f"`{name}{signature(value)}`\n"
        keywords = options(value)
    if text := markdown(own_doc(value)):
        yield text + "\n"
    if keywords:
        first = listed_under.setdefault(frozenset(keywords), name)
        meaning = _names(keywords) if first == name else f"the keywords listed under [{first}](#{first.lower()})"
        yield f"`**options` stands for {meaning}.\n"
    if inspect.isclass(value):
        yield from _members(value)


def api_page() -> Iterator[str]:
    yield _API_INTRODUCTION
    listed_under: dict[frozenset[str], str] = {}
    errors = []
    for module in MODULES:
        yield f"## {module}\n"
        for name, value in exports(module):
            if inspect.isclass(value) and issubclass(value, Exception):
                bases = ", ".join(base.__name__ for base in value.__bases__)
                errors.append(f"- `{module}.{name}({bases})`: {' '.join(own_doc(value).split())}")
            else:
                yield from _entry(name, value, listed_under)
    yield "## Errors\n"
    yield from errors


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
    from gformat.torch._loaders.options import EpochOptions, Options

    head, _, _ = (ROOT / TORCH_KEYWORDS).read_text().partition("\n\n\nclass ")
    yield head
    kinds = {"Sampler": SamplerOptions, "Link": LinkOptions, "Epoch": EpochOptions, "Loader": Options}
    for name, kind in kinds.items():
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
