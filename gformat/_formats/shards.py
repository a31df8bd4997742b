"""Joins what the files of one input hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._formats.dates import NO_DATE, PER_SECOND
from gformat._formats.model import (
    GraphInput,
    Lists,
    NodeInput,
    RowBatch,
    Table,
    Values,
    batch_length,
    first_batch,
    with_batches,
)
from gformat._store.ragged import Ragged
from gformat._store.strings import Strings
from gformat.errors import InputError


def join_tables(shards: Sequence[Table]) -> Table:
    """Their rows in turn."""
    first = shards[0]
    if len(shards) == 1:
        return first
    for shard in shards:
        if len(shard.beside) != len(first.beside):
            raise InputError(f"{first.name} and {shard.name} have different columns")
    units = _finest_units(shards)
    pieces: list[Any] = []
    for shard in shards:
        shard = _in_units(shard, units)
        pieces += [shard.unsplit] if shard.unsplit else shard.pieces
    files = []
    if all(shard.files for shard in shards):
        files = [file for shard in shards for file in shard.files]
    return replace(
        first,
        name=f"{first.name} and {len(shards) - 1} more",
        pieces=pieces,
        unsplit=None,
        files=files,
        locate="row {} of them all".format,
        time_units=units,
        column_types={name: each for shard in shards for name, each in shard.column_types.items()},
        beside=[join_tables(slabs) for slabs in zip(*(shard.beside for shard in shards))],
    )


def _finest_units(shards: Sequence[Table]) -> dict[str, str]:
    units: dict[str, str] = {}
    for shard in shards:
        for key, unit in shard.time_units.items():
            earlier = units.setdefault(key, unit)
            if bool(earlier) != bool(unit):
                held = " and ".join(f"dates in {each}" if each else "no dates" for each in (earlier, unit))
                raise InputError(f"{shard.name} differs from the shards before: the column {key!r} has {held}")
            if unit:
                units[key] = max(earlier, unit, key=PER_SECOND.__getitem__)
    return units


def _in_units(table: Table, units: Mapping[str, str]) -> Table:
    coarse = {key: unit for key, unit in table.time_units.items() if unit != units[key]}
    factors = {key: PER_SECOND[units[key]] // PER_SECOND[unit] for key, unit in coarse.items()}
    return with_batches(table, partial(_scaled, table.name, factors)) if factors else table


def _scaled(file: str, factors: Mapping[str, int], batch: RowBatch) -> RowBatch:
    data = dict(batch.data)
    for key, factor in factors.items():
        counts = np.asarray(data[key])
        present = counts != NO_DATE
        if (np.abs(counts[present]) > np.iinfo(np.int64).max // factor).any():
            raise InputError(f"{file}: the column {key!r} has a date that the finer unit of other shards cannot hold")
        data[key] = np.where(present, counts * factor, NO_DATE)
    return replace(batch, data=data)


def stack_tables(tables: Sequence[Table]) -> Table:
    """Their rows in turn. They may have different columns, as those of actors and of movies do; the rest are nulls."""
    if len(tables) == 1:
        return tables[0]
    nulls: dict[str, Values] = {}
    for table in tables:
        if table.beside:
            raise InputError(f"{table.name} is too wide to be joined with other tables of nodes; use a manifest")
        for name, values in first_batch(table, 1 << 12).data.items():
            nulls.setdefault(name, _no_rows(values, is_date=bool(table.time_units.get(name))))
    return join_tables([with_batches(table, partial(_with_nulls, nulls)) for table in tables])


def _no_rows(values: Values, is_date: bool) -> Values:
    """Empty values of the kind that holds these and a null."""
    if isinstance(values, Ragged):
        return values[:0]
    if values.dtype == bool:
        return Strings.concatenate([])
    if is_date:
        return np.zeros(0, np.int64)
    return np.zeros((0, *values.shape[1:]), np.float32 if values.dtype == np.float32 else np.float64)


def _with_nulls(kinds: Mapping[str, Values], batch: RowBatch) -> RowBatch:
    count = batch_length(batch)
    data = {}
    for name, empty in kinds.items():
        if name in batch.data:
            data[name] = batch.data[name]
        elif isinstance(empty, Lists):
            data[name] = replace(empty, offsets=np.zeros(count + 1, np.int64), num_nulls=count)
        elif isinstance(empty, Ragged):
            data[name] = replace(empty, offsets=np.zeros(count + 1, np.int64))
        else:
            data[name] = np.full((count, *empty.shape[1:]), np.nan if empty.dtype.kind == "f" else NO_DATE, empty.dtype)
    return replace(batch, data=data)


def join_graphs(graphs: Sequence[GraphInput]) -> GraphInput:
    """Several inputs are one list of edges, in the order given."""
    first, *others = graphs
    for graph in others:
        if not _is_plain_list(first) or not _is_plain_list(graph) or _shape(first) != _shape(graph):
            names = " and ".join(each.edges[0].name if each.edges else "a manifest" for each in (first, graph))
            raise InputError(
                f"{names} cannot be joined: they differ in their node types or counts, "
                "or one has data of its own; a manifest can say how they relate"
            )
        first.edges += graph.edges
        for name, nodes in graph.nodes.items():
            add_listed(first.nodes.setdefault(name, NodeInput()), nodes.listed)
    return first


def add_listed(nodes: NodeInput, listed: Table | None) -> None:
    """More ids that are nodes even without an edge."""
    if nodes.listed and listed:
        nodes.listed = join_tables([nodes.listed, listed])
    elif listed:
        nodes.listed = listed


def _is_plain_list(graph: GraphInput) -> bool:
    return bool(graph.edges) and not graph.edge_tables and not graph.tables()


def _shape(graph: GraphInput) -> Any:
    return graph.edges[0].relation, {name: nodes.num_nodes for name, nodes in graph.nodes.items() if nodes.numbered}
