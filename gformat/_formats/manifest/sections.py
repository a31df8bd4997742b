"""A manifest as plain records. `joining` reads the files that it names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gformat._formats.model import RelationKey
from gformat._formats.options import ReadOptions
from gformat._formats.schema import Schema
from gformat._runtime.arrays import Array


@dataclass(frozen=True)
class Entry:
    """One table, and how to read it."""

    files: Sequence[Any]  # its shards: locations, tables that are open already, or arrays
    options: ReadOptions
    name: str | None = None  # of the data
    schema: Schema = field(default_factory=Schema)


@dataclass
class NodeSection:
    num_nodes: int | None = None
    numbered: bool = False  # the ids are node numbers from 0
    data: list[Entry] = field(default_factory=list)
    stacked: list[Entry] = field(default_factory=list)  # each has other nodes, and maybe other columns
    rows: Entry | None = None  # a database's table, whose rows are all the nodes
    has_ids: bool = False  # with `numbered`: the first of `data` lists the nodes in order, with their original ids


@dataclass
class EdgeSection:
    relation: RelationKey
    edges: Entry
    data: list[Entry] = field(default_factory=list)
    num_edges: int | None = None  # a declared count
    symmetric: bool = False  # each edge stands for its reverse too


class GraphSizes(NamedTuple):
    """Of the graphs of a collection with one node type. Their data is in the node section `GRAPHS`."""

    nodes: Array
    edges: Array | None = None  # where each graph's edges count its nodes from 0


@dataclass
class Manifest:
    name: str
    nodes: dict[str, NodeSection] = field(default_factory=dict)
    edges: list[EdgeSection] = field(default_factory=list)
    graph_sizes: GraphSizes | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    blobs: list[tuple[str, Any]] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)  # build options that hold unless the caller gives them
    stamp: str = ""  # what a resumed build must find unchanged, beside the files
