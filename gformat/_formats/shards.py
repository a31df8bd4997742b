"""Reads the files of one input alike, and joins what they hold."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from gformat._formats.locations import Keys
from gformat._formats.model import GraphInput, Table
from gformat._formats.streams import Stream
from gformat._formats.text.files import Shards
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_File = TypeVar("_File")
_Read = TypeVar("_Read")


class Shard(NamedTuple):
    stream: Stream
    kind: str | None  # the format; None stands for text
    keys: Keys  # columns in the names of its folders

    def with_keys(self, keys: Keys) -> Shard:
        if keys and self.kind not in ("parquet", "arrow"):
            cause = "only Parquet and Arrow files get columns from the names of their folders"
            if keys.keys() & {"src", "dst", "relation"}:
                raise InputError(f"{self.stream.name} would lack {list(keys)}: {cause}")
            _log.warning("%s: left out %s: %s", self.stream.name, list(keys), cause)
        return self._replace(keys=keys)


def read_shards(read: Callable[[_File, Shards], _Read], files: Sequence[_File]) -> list[_Read]:
    """Starts again if a later file shows that an earlier one's first line was a header."""
    shards = Shards()
    results = [read(file, shards) for file in files]
    if shards.headers.isdisjoint(shards.first_rows):
        return results
    shards = Shards(shards.headers)
    return [read(file, shards) for file in files]


def join_tables(shards: Sequence[Table]) -> Table:
    if len(shards) == 1:
        return shards[0]
    files = [file for shard in shards for file in shard.files] if all(shard.files for shard in shards) else []
    pieces = [piece for shard in shards for piece in ([shard.unsplit] if shard.unsplit else shard.pieces)]
    name = f"{shards[0].name} and {len(shards) - 1} more"
    units: dict[str, str] = {}
    for shard in shards:
        for key, unit in shard.time_units.items():
            if units.setdefault(key, unit) != unit:
                held = " and ".join(f"dates in {each}" if each else "no dates" for each in (units[key], unit))
                raise InputError(f"{shard.name} differs from the shards before: the column {key!r} has {held}")
    locate = "row {} of them all".format
    return replace(shards[0], name=name, pieces=pieces, unsplit=None, files=files, locate=locate, time_units=units)


def join_graphs(graphs: Sequence[GraphInput]) -> GraphInput:
    """Several inputs are one list of edges, in the order given."""
    first, *others = graphs
    for graph in others:
        a, b = first.edges[0] if first.edges else None, graph.edges[0] if graph.edges else None
        declared = [
            {name: nodes.num_nodes for name, nodes in g.nodes.items() if nodes.numbered} for g in (first, graph)
        ]
        rich = [g for g in (first, graph) if g.edge_tables or any(nodes.tables for nodes in g.nodes.values())]
        if a is None or b is None or a.relation != b.relation or declared[0] != declared[1] or rich:
            raise InputError(
                f"{a and a.name} and {b and b.name} cannot be joined: they differ in their node types or counts, "
                "or one has data of its own; a manifest can say how they relate"
            )
        first.edges += graph.edges
    return first
