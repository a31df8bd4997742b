"""What the rules see of a table, whatever its format, and the columns that the user names in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from gformat._formats.declared import Declared, read_declarations
from gformat._formats.guess.cells import ColumnKind
from gformat._formats.model import ColumnUse
from gformat._formats.options import ColumnName, ReadOptions
from gformat.errors import UsageError

NUMBERED_NAME = re.compile(r"(.*?)[_.]?([0-9]{1,9})")  # a stem and a number, as in `x_12`


def _no_sample(column: int) -> list[str]:
    return []


@dataclass(frozen=True)
class Outline:
    file: str
    header: Sequence[str] | None  # as it is written
    kinds: Sequence[ColumnKind]
    sample: Callable[[int], Sequence[str]] = _no_sample  # a column's first values
    levels: Sequence[int] = ()  # the column of a data frame's index, if that has a name
    aside: Collection[int] = ()  # columns that get a role only where the options give them one
    is_text: bool = False
    is_export: bool = False  # then each column is one piece of data, whatever its name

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
            raise UsageError(f"--{option} {wanted} does not name one column of {self.file}: {self.known_columns()}")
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
            ColumnUse(self.data_name(column), roles.get(column, ""), self.kinds[column], self.aliases(column))
            for column in self.columns
        ]


def folded(name: str) -> str:
    return name.casefold().strip()
