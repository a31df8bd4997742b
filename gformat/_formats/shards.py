"""Reads the files of one input alike, and joins what they hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gformat._formats import notes
from gformat._formats.dates import NO_DATE
from gformat._formats.guess.shards import Shards
from gformat._formats.locations import Keys
from gformat._formats.model import GraphInput, NodeInput, RowBatch, Table, with_batches
from gformat._formats.streams import Stream
from gformat.errors import InputError

_File = TypeVar("_File")
_Read = TypeVar("_Read")
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Shard(NamedTuple):
    stream: Stream
    kind: str | None  # the format; None stands for text whose lines have to tell
    keys: Keys  # columns in the names of its folders

    def with_keys(self, keys: Keys) -> Shard:
        if keys and self.kind not in ("parquet", "arrow"):
            cause = "only Parquet and Arrow files get columns from the names of their folders"
            if keys.keys() & {"src", "dst", "relation"}:
                raise InputError(f"{self.stream.name} would lack {list(keys)}: {cause}")
            notes.warn(self.stream.name, f"left out {list(keys)}: {cause}")
        return self._replace(keys=keys)


def read_shards(read: Callable[[_File, Shards], _Read], files: Sequence[_File]) -> list[_Read]:
    """Starts again if a later file shows that an earlier one's first line was a header."""
    shards = Shards(several=len(files) > 1)
    earlier_notes = notes.current().saved()
    results = [read(file, shards) for file in files]
    if shards.headers.isdisjoint(shards.first_rows):
        return results
    notes.current().held = earlier_notes
    shards = Shards(shards.several, shards.headers)
    return [read(file, shards) for file in files]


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
                units[key] = max(earlier, unit, key=_PER_SECOND.__getitem__)
    return units


def _in_units(table: Table, units: Mapping[str, str]) -> Table:
    coarse = {key: unit for key, unit in table.time_units.items() if unit != units[key]}
    factors = {key: _PER_SECOND[units[key]] // _PER_SECOND[unit] for key, unit in coarse.items()}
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
