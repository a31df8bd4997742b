"""Whether a file belongs with the other files of its input."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from gformat._formats import notes
from gformat._formats.guess.names import NODE_ID, ends_in_id, is_named, names_endpoints, names_nodes, plain_name
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.data import is_distinct
from gformat._formats.roles.edges import Roles, assign_roles
from gformat._formats.roles.frames import roles_aside
from gformat.errors import InputError

_WIDEST_EDGE_LIST = 8  # without a header


@dataclass
class EdgeShards:
    """What the files of one list of edges have shown so far."""

    several: bool = False  # then a table of nodes may be among them
    shapes: set[frozenset[str] | int] = field(default_factory=set)  # of each: its names, or else its width
    first: InputTable | None = None  # the first with a header
    endpoints: tuple[str, ...] = ()  # its names for them

    @staticmethod
    def of(tables: Sequence[InputTable | None]) -> EdgeShards:
        """None stands for a file that is no table. Where all look like tables of nodes, none stands out."""
        return EdgeShards(len(tables) > 1 and not all(table and _looks_like_nodes(table) for table in tables))

    def roles(self, table: InputTable, options: ReadOptions, endpoint_types: Sequence[str]) -> Roles:
        """The roles of a shard's columns, which follow the names in the first shard."""
        if table.is_text and not table.kinds:
            return Roles(0, 1)
        if len(table.kinds) < 2 and not table.is_text:
            raise InputError(f"{table.name} needs a source and a target column, but has {table.names}")
        options = roles_aside(table, options)
        self._refuse_nodes(table, options)
        try:
            roles = assign_roles(table, options, endpoint_types, self.endpoints)
        except InputError as error:
            raise InputError(f"{error}; {table.advice}") if table.advice else error from None
        if not table.names:
            return roles
        endpoints = (table.names[roles.src], table.names[roles.dst])
        if self.first is None:
            self.first = table
            self.endpoints = endpoints
        elif roles.by_position and _differ(endpoints, self.endpoints) and _differ(table.names, self.first.names):
            message = (
                f"its header {table.names[:8]} is not that of {self.first.name}, {self.first.names[:8]}, but both "
                "are read as one relation; if they are different ones, list them in a manifest"
            )
            notes.warn(table.name, message, f"header {table.names}")
        return roles

    def _refuse_nodes(self, table: InputTable, options: ReadOptions) -> None:
        shape = frozenset(table.names) or len(table.kinds)
        is_suspect = self.several and shape not in self.shapes and _looks_like_nodes(table)
        self.shapes.add(shape)
        has_asked_source = options.src is not None and (str(options.src).isdigit() or table.listed([str(options.src)]))
        if (is_suspect or table.declared.lists_nodes) and not has_asked_source:
            start = ", ".join(table.label(column) for column in table.columns[:3])
            raise InputError(
                f"{table.name} is a table of nodes ({start}), and no list of edges like the files beside it; "
                f"add --node-data {shlex.quote(table.name)} to read it as that, or say in a manifest what each file is"
            )


def _differ(some: Sequence[str], others: Sequence[str]) -> bool:
    return list(map(plain_name, some)) != list(map(plain_name, others))


def _looks_like_nodes(table: InputTable) -> bool:
    """Its first column is a key, and its second no node."""
    names = table.names
    if not names:
        return len(table.kinds) > _WIDEST_EDGE_LIST and is_distinct(table, 0)
    if names_endpoints(names) or table.declared.has_endpoints:
        return False
    has_key = is_named(names[0], f"{NODE_ID}|name|key") or ends_in_id(names[0])
    second_is_node = len(names) > 1 and names_nodes(names[1]) and not is_named(names[1], ".*name")
    return has_key and not second_is_node and is_distinct(table, 0)
