"""A table as every reader gives it, whatever its format, and the columns that the user names in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from gformat._formats.batches import Part
from gformat._formats.guess.cells import ColumnKind
from gformat._formats.guess.declared import Declared, read_declarations
from gformat._formats.model import ColumnUse, Source
from gformat._formats.options import ColumnName, ReadOptions
from gformat.errors import UsageError

EXPORT_KEY = b"gformat"  # where an export to Parquet notes its relation and node counts
NUMBERED_NAME = re.compile(r"(.*?)[_.]?([0-9]{1,9})")  # a stem and a number, as in `x_12`


def _no_sample(column: int) -> list[str]:
    return []


class Frame(NamedTuple):
    """The names of the columns that a table has beside its own. They get a role only where it is clearly theirs."""

    levels: Sequence[str] = ()  # the named levels of a data frame's index
    keys: Sequence[str] = ()  # the columns that come from folders
    first: Sequence[str] = ()  # the first two columns of the data frame that was saved, if it was one


@dataclass(frozen=True)
class InputTable:
    name: str  # for messages: the file as the user named it
    header: Sequence[str] | None  # as it is written
    kinds: Sequence[ColumnKind]  # what each column holds, by its type or else by its first cells
    sample: Callable[[int], Sequence[str]] = _no_sample  # a column's first values

    # Its rows.
    parts: Sequence[Part] = ()
    unsplit: Part | None = None  # all of them, for when a part finds that it cannot be read alone
    locate: Callable[[int], str] = "row {}".format
    source_fields: Mapping[str, Any] = field(default_factory=dict)  # more fields for its `Source`
    column_memory: int = 0  # that the reader holds for each column, however small the batches
    format: str = ""  # for a dry run

    # What a format with types says.
    strings: Collection[int] = ()  # the columns of the type string
    time_units: Mapping[int, str] = field(default_factory=dict)  # of the columns of dates
    has_dates: bool = True  # the format has a type for them
    has_string_ids: bool = True  # ids of the type string are so by their writer's choice
    has_exact_names: bool = False  # its writer named each column, so `f1` and `f2` make no matrix
    has_plain_numbers: bool = False  # by its format, a comma or a blank in a cell can only separate a vector's numbers
    levels: Sequence[int] = ()  # the column of a data frame's index, if that has a name
    frame: Frame = Frame()  # noqa: RUF009 (it is immutable)
    export_note: bytes | None = None
    has_order: bool = True  # its rows do, unlike those of a Delta table, whose files have random names

    # How delimited text was written.
    delimiter: str = ""
    settings: Sequence[str] = ()  # the words of a command line that give this reading without a guess
    advice: str = ""  # what else the file may be
    has_bare_header: bool = False  # one without quotes
    quoted_numbers: frozenset[str] = frozenset()  # among the first cells

    @property
    def is_text(self) -> bool:
        """Whether it is delimited text, which has no types."""
        return bool(self.delimiter)

    @cached_property
    def aside(self) -> set[int]:
        return {
            column for column, name in enumerate(self.header or ()) if name in (*self.frame.levels, *self.frame.keys)
        }

    @cached_property
    def declared(self) -> Declared:
        return read_declarations(self.header or ())

    @property
    def names(self) -> list[str]:
        """Without their declared types. Empty where there is no header."""
        return self.declared.names

    @property
    def columns(self) -> range:
        return range(len(self.kinds))

    def label(self, column: int) -> str:
        """For a message."""
        return repr(self.names[column]) if self.names else f"column {column}"

    def option_value(self, column: int) -> str:
        """For an option such as `--src`."""
        if self.names and self.names[column] and self._named(self.names[column]) == column:
            return self.names[column]
        return str(column)

    def data_name(self, column: int) -> str:
        if self.names and self.names[column]:
            return self.names[column]
        return f"column_{column}"

    def find(self, option: str, wanted: ColumnName) -> int | None:
        """The column that the user named or numbered."""
        found = self.lookup(wanted)
        if found is None and wanted not in (None, "none"):
            raise UsageError(f"--{option} {wanted} does not name one column of {self.name}: {self.known_columns()}")
        return found

    def lookup(self, wanted: ColumnName) -> int | None:
        """The column with this name or number, if there is just one."""
        if isinstance(wanted, str):
            found = self._named(wanted)
            if found is not None:
                return found
        text = str(wanted)
        if text.isascii() and text.isdigit() and int(text) in self.columns:
            return int(text)
        return None

    def known_columns(self) -> str:
        """For a message about a column that is not there."""
        if self.names:
            return f"its columns are {self.names[:30]}"
        return f"it has no header, and columns 0 to {len(self.kinds) - 1}"

    def _named(self, wanted: str) -> int | None:
        for spell in (str, folded):
            for names in (self.names, self.header or ()):
                found = [column for column, name in enumerate(names) if spell(name) == spell(wanted)]
                if len(found) == 1:
                    return found[0]
        return None

    def aliases(self, column: int) -> frozenset[str]:
        """What `--columns` may call a column: its name, the struct or matrix that it is part of, or its number."""
        name = self.data_name(column)
        found = {name, *(name[: dot.start()] for dot in re.finditer(r"\.", name))}
        if not self.header:
            return frozenset({*found, str(column)})
        found.add(self.header[column])
        if numbered := NUMBERED_NAME.fullmatch(name):
            found.add(numbered[1])
        return frozenset(map(folded, found))

    def listed(self, names: Sequence[str]) -> list[int]:
        """The columns that a list such as that of `--columns` names."""
        if not names:
            return []
        wanted = set(map(folded, names))
        return [column for column in self.columns if self.aliases(column) & wanted]

    def excluded(self, options: ReadOptions) -> set[int]:
        ignored = {column for column, kind in self.declared.types.items() if kind == "ignored"}
        return ignored.union(self.listed(options.exclude_columns))

    def uses(self, roles: dict[int, str]) -> list[ColumnUse]:
        """Each column with its role, which is empty for one that is left out."""
        return [
            ColumnUse(self.data_name(column), roles.get(column, ""), self.aliases(column)) for column in self.columns
        ]


def folded(name: str) -> str:
    return name.casefold().strip()


def require_columns(sources: Sequence[Source], names: Sequence[str], option: str) -> None:
    """Each name of a list applies to the tables that have it, so only one that none has is a mistake."""
    columns = [column for source in sources for column in source.reading.columns] if names else []
    known = {alias for column in columns for alias in column.aliases}
    for name in names:
        if folded(name) not in known:
            listed = list(dict.fromkeys(column.name for column in columns))[:30]
            raise UsageError(f"{option} names {name!r}, but the columns to choose from are {listed}")
