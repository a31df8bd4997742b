"""A manifest's `[tables.NAME]` sections: a row is a node, and a foreign key a relation (docs/databases.md)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gformat._formats.guess.outline import folded
from gformat._formats.manifest.entries import FILE_OPTIONS, LIST_OPTIONS, Entries
from gformat._formats.manifest.parsing import section
from gformat._formats.model import ForeignKey, GraphInput, NodeInput, Table
from gformat._formats.options import ReadOptions, TableSchema
from gformat._formats.shards import join_tables
from gformat.errors import UsageError

_KEYS = ("files", "primary_key", "foreign_keys", "time", *FILE_OPTIONS)


@dataclass(frozen=True)
class _TableOptions(ReadOptions):
    declared: TableSchema | None = None

    @property
    def schema(self) -> TableSchema | None:
        return self.declared


def add_tables(graph: GraphInput, sections: Mapping[str, Any], entries: Entries) -> None:
    """Checks all sections before it opens a file."""
    schemas = {name: _schema(name, entry) for name, entry in sections.items()}
    for name, schema in schemas.items():
        if name in graph.nodes:
            raise UsageError(f"[tables.{name}] and [nodes.{name}] both describe one node type; leave one out")
        _check_targets(name, schema, schemas)
    for name, schema in schemas.items():
        table = _read_table(name, sections[name], schema, entries)
        graph.nodes[name] = NodeInput(tables=[table], rows=table)
        graph.foreign_keys += [ForeignKey(name, column, target) for column, target in schema.foreign_keys.items()]


def _schema(name: str, value: Any) -> TableSchema:
    where = f"[tables.{name}]"
    entry = section(value, where, _KEYS)
    if "files" not in entry:
        raise UsageError(f'{where} needs files, as in files = "{name}.parquet"')
    if isinstance(entry.get("primary_key"), list):
        raise UsageError(
            f"the primary_key of {where} must be one column; leave it out if no foreign key refers to this table"
        )
    for key in ("primary_key", "time"):
        if not isinstance(entry.get(key, ""), str):
            raise UsageError(f"the {key} of {where} must be a column's name in quotes, but is {entry[key]!r}")
    foreign_keys = section(entry.get("foreign_keys", {}), f"the foreign_keys of {where}")
    for column, target in foreign_keys.items():
        if not isinstance(target, str):
            raise UsageError(f"the foreign key {column!r} of {where} must name a table in quotes, but is {target!r}")
    return TableSchema(entry.get("primary_key"), foreign_keys, entry.get("time"), has_data=entry.get("columns") != [])


def _check_targets(name: str, schema: TableSchema, schemas: Mapping[str, TableSchema]) -> None:
    for column, target in schema.foreign_keys.items():
        subject = f"the foreign key {column!r} of [tables.{name}] refers to {target!r}"
        if target not in schemas:
            raise UsageError(f"{subject}, but the tables are {list(schemas)[:30]}")
        if schemas[target].primary_key is None:
            raise UsageError(f"{subject}, which has no primary_key")


def _read_table(name: str, entry: Mapping[str, Any], schema: TableSchema, entries: Entries) -> Table:
    options = replace(entries.options(entry, FILE_OPTIONS), id_column=schema.primary_key or "none")
    if options.header is None:
        options = replace(options, header=True)
    if options.comment is None:  # a database writes no comments, so a line that starts with `#` is a row
        options = replace(options, comment="none")
    files = [(None, path) for path in entries.paths(entry["files"])]
    table = join_tables(entries.reader.tables(files, _TableOptions(**vars(options), declared=schema), "node"))
    for key in LIST_OPTIONS:
        if key in entry:
            _require_columns(table, getattr(options, key), f"the {key} of [tables.{name}]")
    return table


def _require_columns(table: Table, names: tuple[str, ...], where: str) -> None:
    """A mistyped name would leave in a column that was meant to stay out, such as the label."""
    known = {alias for column in table.reading.columns for alias in column.aliases}
    for name in names:
        if folded(name) not in known:
            listed = [column.name for column in table.reading.columns[:30]]
            raise UsageError(f"{where} name {name!r}, but the columns of {table.name} are {listed}")
