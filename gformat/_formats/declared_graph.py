"""Joins files whose headers declare node types and tables of nodes, as those of Neo4j, Gremlin and LDBC do."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

import numpy as np

from gformat._formats import notes
from gformat._formats.dates import NO_DATE
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    DEFAULT_RELATION,
    EdgeSource,
    GraphInput,
    NodeInput,
    RowBatch,
    Table,
    Values,
    batch_length,
    first_batch,
    with_batches,
)
from gformat._formats.shards import join_tables
from gformat._store.strings import Strings
from gformat.errors import InputError


def apply_declarations(graph: GraphInput, node_tables: Sequence[Table]) -> None:
    """A plain edge list of one declared type keeps the default names."""
    declared = {name for source in graph.edges for name in source.end_types}
    declared |= {table.node_type for table in node_tables if table.node_type}
    keeps_types = len(declared) > 1 or any(source.end_types and _has_relations(source) for source in graph.edges)
    if keeps_types:
        _name_relations(graph)
        graph.defaults["ids"] = "map"  # such ids are keys, so a gap among them is no node
    by_type: dict[str, list[Table]] = {}
    for table in node_tables:
        node_type = table.node_type if keeps_types and table.node_type else DEFAULT_NODE_TYPE
        by_type.setdefault(node_type, []).append(table)
        notes.note(table.name, "its header declares a table of nodes, so it is read as their data")
    for node_type, tables in by_type.items():
        graph.nodes.setdefault(node_type, NodeInput()).tables.append(_all_rows(tables))
        graph.defaults["unknown_ids"] = "add"  # a table of nodes has those without edges too


def _has_relations(source: EdgeSource) -> bool:
    return any(column.role == "relation" for column in source.reading.columns)


def _name_relations(graph: GraphInput) -> None:
    groups: dict[frozenset[str], str] = {}
    for number, source in enumerate(graph.edges):
        src_type, dst_type = source.end_types or (DEFAULT_NODE_TYPE, DEFAULT_NODE_TYPE)
        if _has_relations(source):
            # Its rows name their relations, so this name only keeps files with other columns apart.
            roles = frozenset(column.role for column in source.reading.columns if column.role)
            name = groups.setdefault(roles, DEFAULT_RELATION + "'" * len(groups))
            notes.note(source.name, f"its header says that its edges go from {src_type!r} to {dst_type!r}")
        else:
            name = _relation_name(source, src_type, dst_type)
            notes.note(source.name, f"its header and its name make it the relation {(src_type, name, dst_type)}")
        graph.edges[number] = replace(source, relation=(src_type, name, dst_type))


def _relation_name(source: EdgeSource, src_type: str, dst_type: str) -> str:
    """`likes` for `person_likes_post_0_0.csv`, and for `person_likes_post/part-00000.csv`."""
    path = PurePath(source.name)
    stem, *_ = path.name.split(".")
    if re.fullmatch(r"part[-_]?\d.*|\d+", stem):
        stem = path.parent.name
    stem = re.sub(r"(?:[-_](?:part)?\d+)+$", "", stem)
    between = re.fullmatch(rf"{re.escape(src_type)}_(.+)_{re.escape(dst_type)}", stem, re.IGNORECASE)
    if between:
        return between[1]
    return stem if stem and source.files else DEFAULT_RELATION


def _all_rows(tables: Sequence[Table]) -> Table:
    """Tables of one type may have different columns, such as those of actors and of movies; the rest are gaps."""
    if len(tables) == 1:
        return tables[0]
    fillers: dict[str, Values] = {}
    for table in tables:
        if table.beside:
            raise InputError(f"{table.name} is too wide to be joined with other tables of nodes; use a manifest")
        for name, values in first_batch(table, 1 << 12).data.items():
            fillers.setdefault(name, _gap(values, is_date=bool(table.time_units.get(name))))
    return join_tables([with_batches(table, partial(_filled, fillers)) for table in tables])


def _gap(values: Values, is_date: bool) -> Values:
    """One row without a value, of the kind of some values."""
    if isinstance(values, Strings) or values.dtype == bool:
        return Strings.from_objects([""])
    if is_date:
        return np.array([NO_DATE])
    return np.full((1, *values.shape[1:]), np.nan, np.float32 if values.dtype == np.float32 else np.float64)


def _filled(fillers: Mapping[str, Values], batch: RowBatch) -> RowBatch:
    first_row = np.zeros(batch_length(batch), np.int64)
    data = {}
    for name, filler in fillers.items():
        if name in batch.data:
            data[name] = batch.data[name]
        elif isinstance(filler, Strings):
            data[name] = filler.take(first_row)
        else:
            data[name] = np.asarray(filler)[first_row]
    return replace(batch, data=data)
