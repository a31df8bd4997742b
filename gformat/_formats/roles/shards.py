"""Whether a file belongs with the other files of its input."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from gformat._formats.guess.names import names_endpoints, plain_name
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.data import is_distinct
from gformat._formats.roles.edges import Roles, assign_roles
from gformat._formats.roles.endpoints import are_two_types
from gformat.errors import InputError


@dataclass
class EdgeShards:
    """What the files of one list of edges have shown so far. The first one decides for those that are like it."""

    endpoints: tuple[str, ...] = ()  # their names in the first with a header
    bipartite: bool | None = None
    known: dict[object, Roles] = field(default_factory=dict)  # by the names and the number of the columns

    def roles(self, table: InputTable, options: ReadOptions, endpoint_types: Sequence[str]) -> Roles:
        if table.is_text and not table.kinds:
            return Roles(0, 1)
        if table.declared.lists_nodes and table.lookup(options.src) is None:
            raise _stranger(table, "is a table of nodes")
        shape = (tuple(table.names), len(table.kinds), table.is_text)
        if shape in self.known:
            return self.known[shape]
        try:
            roles = assign_roles(table, options, endpoint_types, self.endpoints)
        except InputError as error:
            raise InputError(f"{error}; {table.advice}") if table.advice else error from None
        if table.is_text and table.sample(0):
            self.known[shape] = roles
        if table.names and not self.endpoints:
            self.endpoints = (table.names[roles.src], table.names[roles.dst])
        return roles

    def are_bipartite(self, table: InputTable, roles: Roles, options: ReadOptions) -> bool:
        if self.bipartite is None and options.bipartite is None and table.kinds:
            self.bipartite = are_two_types(table, roles.src, roles.dst)
        return bool(options.bipartite or self.bipartite)


def refuse_strangers(tables: Sequence[InputTable], options: ReadOptions) -> None:
    """Shards have the same columns, or each names its endpoints."""
    shapes = {(frozenset(map(plain_name, table.names)), len(table.kinds)): table for table in reversed(tables)}
    unlike = list(shapes.values())[::-1]
    if len(unlike) < 2 or all(table.lookup(options.src) is not None for table in unlike):
        return
    model = max(unlike, key=lambda table: (_names_endpoints(table), not is_distinct(table, 0), -len(table.kinds)))
    for table in unlike:
        if table.names and model.names:
            shared = set(map(plain_name, table.names)) >= set(map(plain_name, model.names[:2]))
            is_like = shared and len(set(model.names[:2])) > 1
        else:
            is_like = len(table.kinds) == len(model.kinds)
        if table is not model and not is_like and not (_names_endpoints(table) and _names_endpoints(model)):
            raise _stranger(table, f"has other columns than {model.name} ({_start(model)})")


def _names_endpoints(table: InputTable) -> bool:
    return names_endpoints(table.names) or table.declared.has_endpoints


def _start(table: InputTable) -> str:
    return ", ".join(table.label(column) for column in table.columns[:3])


def _stranger(table: InputTable, problem: str) -> InputError:
    return InputError(
        f"{table.name} ({_start(table)}) {problem}; if it describes the nodes, add --node-data "
        f"{shlex.quote(table.name)}, and else say in a manifest what each file is"
    )
