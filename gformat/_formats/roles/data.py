"""Which column of a table of node or edge data has its ids, and which columns belong under one name."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

from gformat._formats import notes
from gformat._formats.guess.cells import NUMERIC
from gformat._formats.guess.names import (
    NODE_ID,
    UNNAMED_INDEX,
    columns_named,
    is_named,
    names_endpoints,
    names_nodes,
    plain_name,
)
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import NUMBERED_NAME, InputTable
from gformat._formats.schema import DatabaseTable, Schema
from gformat.errors import InputError, UsageError

_MANY_ROWS = 200  # so many integers are seldom all different, unless they are ids


class DataRoles(NamedTuple):
    ids: int | None
    groups: dict[str, list[int]]  # the columns under each data name; several make a matrix
    keys: Mapping[str, int]  # the foreign keys of a database's table
    endpoints: Mapping[str, int] = MappingProxyType({})  # of edge data that names its edges by them

    def by_column(self) -> dict[int, str]:
        roles = {column: f"data {name}" for name, columns in self.groups.items() for column in columns}
        roles |= {column: role for role, column in self.endpoints.items()}
        if self.ids is not None:
            roles[self.ids] = "id"
        return {column: f"key {name}" for name, column in self.keys.items()} | roles

    def settings(self, table: InputTable) -> list[str]:
        return ["--id-column", "none" if self.ids is None else table.option_value(self.ids)]


def data_roles(table: InputTable, options: ReadOptions, schema: Schema, name: str | None, owner: str) -> DataRoles:
    """`name` is the one that the user gave the data, and `owner` is "node" or "edge".

    Without a header, numbers are `x` and a column of text is `y`. Columns such as f0, f1, f2 are the one matrix `f`.
    """
    if schema.database is not None:
        return _declared_columns(table, options, schema.database)
    endpoints = {}
    if options.id_column is not None:
        ids = table.find("id-column", options.id_column)
    elif owner == "edge":
        ids = next(iter(_named(table, list(table.columns), r"e(?:dge)?id")), None)
        endpoints = _endpoints(table, options, schema)
    else:
        ids = _node_ids(table, [*table.levels, *_unnamed_indexes(table)], name is not None, schema)
    rest = _data_columns(table, options, {ids, *endpoints.values()})
    if ids is not None:
        endpoints = {}
    if name is not None and len(rest) == 1:
        return DataRoles(ids, {name: rest}, {}, endpoints)
    groups = _groups(table, rest, name)
    if table.names and name is None and table.export_note is None and not table.has_exact_names:
        stack_numbered(table, groups)
    return DataRoles(ids, groups, {}, endpoints)


def _data_columns(table: InputTable, options: ReadOptions, taken: set[int | None]) -> list[int]:
    gone = {*taken, *_unnamed_indexes(table), *table.excluded(options)}
    wanted = table.listed(options.columns) or table.columns
    return [column for column in wanted if column not in gone and _has_content(table, column)]


def _declared_columns(table: InputTable, options: ReadOptions, schema: DatabaseTable) -> DataRoles:
    """For a database's table. Its time column is stored as `time`, the one name that a sampler takes for all types."""
    keys = {name: _declared_column(table, "foreign key", name) for name in schema.foreign_keys}
    ids = None
    if schema.primary_key is not None:
        ids = _declared_column(table, "primary_key", schema.primary_key)
    time = None
    if schema.time is not None:
        time = _declared_column(table, "time", schema.time)
    groups = {}
    if schema.has_data:
        groups = _groups(table, _data_columns(table, options, {ids, time, *keys.values()}), None)
        stack_numbered(table, groups)
    if "time" in groups:
        other_name = "time_"
        while other_name in groups:
            other_name += "_"
        groups[other_name] = groups.pop("time")
        advice = "" if schema.time else '; if it is, the manifest needs time = "time"'
        notes.warn(table.name, f"the column 'time' is not the table's time, so it is stored as {other_name!r}{advice}")
    if time is not None:
        groups["time"] = [time]
    if ids is None and not keys and not groups:
        raise InputError(f"{table.name} has no key, and none of its columns is kept")
    return DataRoles(ids, groups, keys)


def _declared_column(table: InputTable, role: str, name: str) -> int:
    column = table.lookup(name)
    if column is None:
        raise UsageError(f"the {role} {name!r} does not name one column of {table.name}: {table.known_columns()}")
    return column


def is_unnamed_index(table: InputTable, column: int) -> bool:
    """An empty name counts only in the first column."""
    name = table.names[column] if table.names else "?"
    return is_named(name, UNNAMED_INDEX) and (bool(plain_name(name)) or (column == 0 and not name))


def _unnamed_indexes(table: InputTable) -> list[int]:
    return [column for column in table.columns if is_unnamed_index(table, column)]


def _has_content(table: InputTable, column: int) -> bool:
    if table.names:
        return bool(table.names[column])
    return table.kinds[column] != "empty"


def _endpoints(table: InputTable, options: ReadOptions, schema: Schema) -> dict[str, int]:
    """The columns that have the names of the edge list's endpoints, or else usual ones."""
    columns = [column for column in _data_columns(table, replace(options, columns=()), set()) if table.names]
    found = [[n for n in columns if plain_name(table.names[n]) == plain_name(name)] for name in schema.endpoint_names]
    if not (found and all(found) and found[0] != found[1]) and names_endpoints(table.names):
        found = [columns_named(role, table.names, columns) for role in ("src", "dst")]
    return {role: own[0] for role, own in zip(("src", "dst"), found)} if all(found) else {}


def _node_ids(table: InputTable, index: list[int], has_name: bool, schema: Schema) -> int | None:
    """`index` has the columns that come from a data frame's index."""
    if "id" in table.declared.roles:
        return table.declared.roles["id"]
    ordinary = [column for column in table.columns if column not in index]
    if has_name and len(ordinary) == 1:  # one column under a name is that data, and no ids
        ordinary = []
    if found := _named(table, [*index, *ordinary], NODE_ID):
        return found[0]
    like_endpoints = [n for n in ordinary if table.names and table.names[n] in schema.endpoint_names]
    likely = [*like_endpoints[:1], *_likely_ids(table, index, ordinary)]
    column = next((column for column in likely if table.kinds[column] not in ("number", "list")), None)
    if column is not None:
        shown = "its index" if column in index else table.label(column)
        notes.note(table.name, f"took {shown} for the ids; --id-column names another, or `none`")
    elif doubtful := [n for n in index[:1] if not counts_rows(table, n)] or _first_integers(table, ordinary):
        raise InputError(
            f"{table.name}: {'its index' if index else table.label(doubtful[0])} may or may not hold its ids; pass "
            f"--id-column {shlex.quote(table.option_value(doubtful[0]))} if it does, and else --id-column none"
        )
    else:
        notes.note(table.name, "there is no id column, so the rows are taken in node order; --id-column names one")
    return column


def _likely_ids(table: InputTable, index: list[int], ordinary: list[int]) -> list[int]:
    """In order of preference."""
    likely = []
    for column in index:
        if table.kinds[column] == "text" or (column in table.levels and not counts_rows(table, column)):
            likely.append(column)
    if ordinary and table.names and names_nodes(table.names[ordinary[0]]) and is_distinct(table, ordinary[0]):
        likely.append(ordinary[0])
    likely += _named(table, [*index, *ordinary], r"name|key")
    likely += table.levels
    if table.is_text:
        likely += [n for n in [*index, *ordinary][:1] if n in index or not table.names or table.kinds[n] != "integer"]
    return likely


def _first_integers(table: InputTable, ordinary: list[int]) -> list[int]:
    """A first column that could number the rows. Text mostly has ids, so there any integers could."""
    first = [column for column in ordinary[:1] if table.kinds[column] == "integer" and is_distinct(table, column)]
    if table.is_text or not first:
        return first
    values = table.sample(first[0])
    return first if len(values) >= _MANY_ROWS and not counts_rows(table, first[0]) else []


def _named(table: InputTable, columns: list[int], pattern: str) -> list[int]:
    return [column for column in columns if table.names and is_named(table.names[column], pattern)]


def counts_rows(table: InputTable, column: int) -> bool:
    values = table.sample(column)
    return all(map(str.isdecimal, values)) and all(int(b) - int(a) == 1 for a, b in pairwise(values))


def is_distinct(table: InputTable, column: int) -> bool:
    values = table.sample(column)
    return len(set(values)) == len(values)


def _groups(table: InputTable, columns: list[int], name: str | None) -> dict[str, list[int]]:
    numbers = [column for column in columns if table.kinds[column] in (*NUMERIC, "list")]
    last_text = max(set(columns).difference(numbers), default=None)
    groups: dict[str, list[int]] = {}
    for column in columns:
        joins_matrix = table.kinds[column] in NUMERIC and (name is not None or not table.names)
        is_only_vector = not table.names and numbers == [column]
        if joins_matrix or is_only_vector:
            key = name or "x"
        elif not table.names and column == last_text:
            key = "y"
        else:
            key = table.data_name(column)
            if key in groups:
                raise InputError(f"{table.name} has two columns named {key!r}; rename one")
        groups.setdefault(key, []).append(column)
    return groups


def stack_numbered(table: InputTable, groups: dict[str, list[int]]) -> None:
    stems: dict[str, list[tuple[int, str]]] = {}
    for key in groups:
        if found := NUMBERED_NAME.fullmatch(key):
            stems.setdefault(found[1] or "x", []).append((int(found[2]), key))
    for stem, members in stems.items():
        numbers, keys = zip(*sorted(members))
        words = [key for key in keys if table.kinds[groups[key][0]] not in NUMERIC]
        if len(keys) < 2 or len(words) == len(keys) or numbers[0] > 1 or stem in groups:
            continue
        if words or list(numbers) != list(range(numbers[0], numbers[0] + len(numbers))):
            cause = f"{words[0]!r} is not all numbers" if words else "their numbers skip or repeat"
            notes.warn(table.name, f"{keys[0]!r} to {keys[-1]!r} stay apart, and make no matrix {stem!r}: {cause}")
        else:
            groups[stem] = [groups.pop(key)[0] for key in keys]
