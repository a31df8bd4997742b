"""A relation on its way: first as a list of records, and then sorted into layouts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gformat._builder.records.owners import Nodes
from gformat._formats.model import Meaning, RelationKey
from gformat._runtime.arrays import Array, groups
from gformat._tasks.chain import Chain, Records, num_rows, without_rows


class Mirror(NamedTuple):
    """Records that stand for their reverses too."""

    start: int
    stop: int
    negate: bool = False  # the reverse has the negated weight


@dataclass
class EdgeList:
    """One relation. `records` has "src", "dst" and "ids", and maybe "weights" and data."""

    key: RelationKey
    records: Records
    num_records: int
    meanings: dict[str, Meaning] = field(default_factory=dict)
    mirrored: bool = False
    in_id_order: bool = True  # so a stable sort breaks ties by edge id
    to_mirror: list[Mirror] = field(default_factory=list)
    presorted: dict[str, Records] = field(default_factory=dict)  # more records, in the order of each layout
    reverse: RelationKey | None = None  # the relation that holds the same records the other way round; maybe this one
    undigested: list[range] = field(default_factory=list)  # the records of each run that left no digest

    def emptied(self) -> EdgeList:
        """The same columns, without records."""
        return EdgeList(self.key, without_rows(self.records), 0, dict(self.meanings), reverse=self.reverse)

    @property
    def all_records(self) -> list[Records]:
        """Each edge once."""
        return [self.records, *list(self.presorted.values())[:1]]

    @property
    def num_edges(self) -> int:
        return sum(map(num_rows, self.all_records))

    @property
    def num_ids(self) -> int:
        return 2 * self.num_records if self.mirrored else self.num_records


@dataclass
class Base:
    """The graph that a build starts from. That of a fresh build is empty."""

    grows: bool  # or else it gives only its node numbers, its codes, and the order of its relations
    nodes: dict[str, Nodes] = field(default_factory=dict)
    relations: dict[RelationKey, EdgeList] = field(default_factory=dict)
    two_way: set[RelationKey] = field(default_factory=set)  # those that are mirrored, have a reverse, or are one


@dataclass
class SortedLayout:
    """`rows` lists the nodes that have edges, in order, and `ends` where their edges end."""

    rows: Chain
    ends: Chain
    columns: Records  # "indices", and maybe "ids", "weights" and data

    def __post_init__(self) -> None:
        self._firsts = self.rows.take(np.array(self.rows.starts[:-1], np.int64)).astype(np.int64)

    def rows_before(self, nodes: Array) -> Array:
        """For ascending nodes, how many of `rows` are lower."""
        counts = np.zeros(len(nodes), np.int64)
        for number, positions in groups(self._firsts.searchsorted(nodes)):
            if number:
                part = np.asarray(self.rows.parts[number - 1])
                counts[positions] = self.rows.starts[number - 1] + part.searchsorted(
                    nodes[positions].astype(part.dtype)
                )
        return counts

    def edges_before(self, nodes: Array) -> Array:
        """For ascending nodes, the edges in all rows before."""
        counts = self.rows_before(nodes)
        edges = np.zeros(len(nodes), np.int64)
        edges[counts > 0] = self.ends.take(counts[counts > 0] - 1)
        return edges


class SortedRelation(NamedTuple):
    edges: EdgeList  # its records are gone, and only their description is left
    layouts: dict[str, SortedLayout]
