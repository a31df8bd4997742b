"""The flags of the options that a dataclass declares, and help in sections for a command that has many.

Every command imports this, so it must not import the readers or the builder, which `inspect` does without.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from gformat._cli.values import number, pairs, parsed
from gformat._runtime.options import Section, alternatives, choices, declared

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _by_type(parse: Callable[[str], Any]) -> Callable[[Sequence[str]], Any]:
    def by_type(items: Sequence[str]) -> Any:
        if len(items) == 1 and "=" not in items[0]:
            return parse(items[0])
        return {name: parse(value) for name, value in pairs(items)}

    return by_type


def _bounds(text: str) -> list[int]:
    return [number(bound) for bound in text.split(",")]


def _names(items: Iterable[str]) -> list[str]:
    return [name for item in items for name in item.split(",")]


def _files_by_name(items: Sequence[str]) -> dict[str | None, str]:
    from gformat._formats.find.locations import named_inputs

    files = dict(named_inputs(items))
    if len(files) < len(items):
        raise click.BadParameter("give one file, folder or glob for each name")
    return files


def _alignments(items: Iterable[str]) -> dict[str, list[int]]:
    requests: dict[str, list[int]] = {}
    for pattern, _, value in (item.rpartition("=") for item in items):
        requests.setdefault(pattern or "*", []).append(number(value))
    return requests


def _blobs(items: Iterable[str]) -> list[tuple[str, Any]]:
    from gformat._tasks.file_array import whole_file

    return [(key, whole_file(path)) for key, path in pairs(items)]


def _mapping(items: Iterable[str]) -> dict[str, str]:
    return dict(pairs(items))


def _storage_options(items: Sequence[str]) -> dict[str, str | bool]:
    if not all("=" in item for item in items):
        raise click.BadParameter("expected NAME=VALUE")  # the item may be a secret, so it is not shown
    booleans = {"true": True, "false": False}
    return {name: booleans.get(value, value) for name, value in pairs(items)}


# The flags that may be repeated, and what turns their texts into the keyword's value.
_REPEATED: dict[str, Callable[[Sequence[str]], Any]] = {
    "align": _alignments,
    "blobs": _blobs,
    "bounds": _by_type(_bounds),
    "column_type": _mapping,
    "columns": _names,
    "drop_edges": _files_by_name,
    "drop_nodes": _files_by_name,
    "edge_data": tuple,
    "graph_data": tuple,
    "exclude_columns": _names,
    "forget": _names,
    "metadata": _mapping,
    "node_data": tuple,
    "node_split": _files_by_name,
    "num_nodes": _by_type(number),
    "split": _files_by_name,
    "storage_options": _storage_options,
}
_SPELLINGS = {"blobs": ["--blob"], "force": ["-f", "--force"], "storage_options": ["--storage-option"]}


class SectionedFlag(click.Option):
    def __init__(self, *arguments: Any, section: Section, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.section = section


def flags(kind: type, *names: str) -> Decorator:
    """The flags of some options of a class, or of all that have one."""
    fields = declared(kind)
    return together(*(_flag(kind, name) for name in names or fields if fields[name].metadata["flag"]))


def _flag(kind: type, name: str) -> Decorator:
    field = declared(kind)[name]
    section, text, metavar = field.metadata["flag"]
    word = name.replace("_", "-")
    spellings = _SPELLINGS.get(name, [f"--{word}"])
    types = alternatives(kind)[name]
    settings: dict[str, Any] = {"metavar": metavar}
    if name in _REPEATED:
        settings |= {"multiple": True, "callback": parsed(_REPEATED[name])}
    elif metavar in ("N", "0|1"):
        settings["type"] = int
    elif metavar is None and choices(kind, name):
        settings["type"] = click.Choice(choices(kind, name))
    elif types == (bool, type(None)) or field.default is True:
        spellings = [f"--{word}/--no-{word}"]
        settings["default"] = None
    elif metavar is None:
        settings |= {"is_flag": True, "default": None}
    return click.option(*spellings, name, cls=SectionedFlag, section=section, help=text, **settings)


def _storage_flag(spelling: str, **settings: Any) -> Decorator:
    return click.option(spelling, cls=SectionedFlag, section=Section.STORAGE, **settings)


compression_details = together(
    _storage_flag("--compress-level", type=int, metavar="N", help="Compress at this level, 1 to 22.  [default: 3]"),
    _storage_flag(
        "--compress-only",
        multiple=True,
        metavar="PATTERN",
        help="Compress only the arrays that match, such as indices.",
    ),
)


def join_compression(options: dict[str, Any]) -> None:
    """Joins the three flags into the one keyword that Python takes."""
    level = options.pop("compress_level")
    patterns = options.pop("compress_only")
    if options["compress"] or level is not None or patterns:
        options["compress"] = dict.fromkeys(patterns or ["*"], True if level is None else level)


class SectionedCommand(click.Command):
    """Lists its flags under the titles of their sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        by_title: dict[str, list[tuple[str, str]]] = {section.value: [] for section in Section}
        for parameter in self.get_params(ctx):
            title = "Other options"
            if isinstance(parameter, SectionedFlag):
                title = parameter.section.value
            if record := parameter.get_help_record(ctx):
                by_title.setdefault(title, []).append(record)
        for title, records in by_title.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=28)
