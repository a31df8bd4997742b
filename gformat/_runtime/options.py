"""Declares an option once, as a field of a frozen dataclass.

The field's name, type and help text give the keyword, its check against a `Literal`, the command's flag and its
section of the help (`_cli/flags.py`), and the typed keywords that editors show (`make reference`).
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from gformat._runtime.arguments import one_of
from gformat.errors import UsageError

_Options = TypeVar("_Options")


class Section(enum.Enum):
    """The sections of `gformat convert --help`, in order."""

    MOST_USED = "Most used"
    READING = "Reading the edges"
    DATA = "Features and other data"
    SHAPING = "Shaping the graph"
    GROWING = "Growing and deleting"
    PARTITIONS = "Partitions"
    STORAGE = "Storage"
    JOB = "Running the job"


class Flag(NamedTuple):
    """How the command line shows an option."""

    section: Section
    help: str
    metavar: str | None


def option(
    section: Section,
    help: str,
    metavar: str | None = None,
    *,
    default: Any = None,
    repr: bool = True,
    stored: bool | None = None,
) -> Any:
    """A field that callers may set. Without a `metavar` it is a switch, or a choice among its `Literal`'s values.

    A `stored` option goes into the file as JSON, and applies again when that grows, so it must hold no path or secret.
    Those for reading and shaping are stored unless they say otherwise, as they do where the file itself shows them.
    """
    if stored is None:
        stored = section in (Section.READING, Section.SHAPING)
    metadata = {"flag": Flag(section, help, metavar), "stored": stored}
    return dataclasses.field(default=default, repr=repr, metadata=metadata)


def python_option() -> Any:
    """A field that callers may set, and the command line has no flag for."""
    return dataclasses.field(default=None, metadata={"flag": None})


def declared(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    """The fields of a class that callers may set. Its other fields are filled in by gformat."""
    return {field.name: field for field in dataclasses.fields(kind) if "flag" in field.metadata}


def stored_names(kind: Any) -> list[str]:
    return [name for name, field in declared(kind).items() if field.metadata.get("stored")]


def stored_values(options: Any) -> dict[str, str]:
    """The stored options that differ from their defaults, each as JSON."""
    fields = declared(options)
    values = {name: getattr(options, name) for name in stored_names(options)}
    return {
        name: json.dumps(value, ensure_ascii=False, default=int)
        for name, value in values.items()
        if value not in (fields[name].default, None, (), "auto")
    }


@functools.cache
def alternatives(kind: Any) -> dict[str, tuple[Any, ...]]:
    """The types that each field may have: the members of its union."""
    return {name: get_args(hint) or (hint,) for name, hint in get_type_hints(kind).items()}


def choices(kind: Any, name: str) -> tuple[Any, ...]:
    """The values that a field's `Literal` lists, if it has one."""
    literals = [each for each in alternatives(kind)[name] if get_origin(each) is Literal]
    return tuple(value for literal in literals for value in get_args(literal))


def check_options(options: Any) -> None:
    """Checks each choice and each switch that may be left open. A dtype among the choices becomes its name."""
    kind: Any = type(options)
    for name in declared(kind):
        value = getattr(options, name)
        allowed = choices(kind, name)
        if alternatives(kind)[name] == (bool, type(None)):
            allowed = (True, False)
        if not allowed or value is None:
            continue
        if name.endswith("dtype") and isinstance(value, (type, np.dtype)):
            value = np.dtype(value).name
            object.__setattr__(options, name, value)
        one_of(name, value, allowed)


def take_options(kind: type[_Options], given: dict[str, Any]) -> _Options:
    """Makes a class of options from the keywords that it declares, and takes those out of `given`."""
    return kind(**{name: given.pop(name) for name in declared(kind) if name in given})


def refuse_rest(given: Mapping[str, Any]) -> None:
    if given:
        raise UsageError(f"there is no option named {next(iter(given))!r} here; docs/api.md lists them")
