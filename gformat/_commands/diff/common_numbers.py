"""Gives the nodes of one type in two graphs common numbers: the rank of each id among those of both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gformat._builder.ids.batches import IdBatch, Ids, as_batch, common_kind
from gformat._builder.ids.ranking import rank_ids
from gformat._graph.tables.values import ranges
from gformat._store.ids import IdStore, mean_id_bytes, parse_decimals
from gformat._store.nodes import NodeTypeStore
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, counter
from gformat._tasks.gathering import gather
from gformat._tasks.workspace import Spill, Workspace

_MAX_WINDOW_BYTES = 1 << 24


@dataclass(frozen=True)
class CommonNumbers:
    """`ids` is None where neither graph has an id map, so that a node's number is common already."""

    by_node: dict[NodeTypeStore, Chain]
    ids: Ids | None

    def of(self, workspace: Workspace, node_type: NodeTypeStore, nodes: Chain) -> Chain:
        if self.ids is None or not len(nodes):
            return nodes
        return gather(workspace, self.by_node[node_type], nodes)

    def original_id(self, number: int) -> int | str:
        if self.ids is None:
            return number
        found = self.ids.read(number, number + 1)
        if not isinstance(found, Strings):
            return int(found[0])
        if self.ids.kind == "decimal":
            return int(parse_decimals(np.array([found.text(0)], object))[0])
        return found.text(0)


def common_numbers(workspace: Workspace, node_types: Sequence[NodeTypeStore]) -> CommonNumbers:
    """The integer 7 and the text "7" are one id, as they are for `convert`."""
    if all(node_type.ids.kind == "kept" for node_type in node_types):
        return CommonNumbers({node_type: counter(node_type.num_nodes) for node_type in node_types}, None)
    batches: list[IdBatch] = []
    for node_type in node_types:
        step = max(1, min(workspace.task_bytes, _MAX_WINDOW_BYTES) // (8 * mean_id_bytes(node_type.ids)))
        batches += workspace.map("read", partial(_read_ids, node_type.ids), list(ranges(node_type.num_nodes, step)))
    ids, ranks = rank_ids(workspace, batches, common_kind(batches))
    if len(ranks) <= workspace.rows_per_task(ranks.row_bytes):  # joined once, and not for each relation
        ranks = ranks.like([ranks.read()])
    by_node = {}
    start = 0
    for node_type in node_types:
        by_node[node_type] = ranks[start : start + node_type.num_nodes]
        start += node_type.num_nodes
    return CommonNumbers(by_node, ids)


def _read_ids(ids: IdStore, rows: tuple[int, int], spill: Spill) -> IdBatch:
    """A retired node gets the rank of its filler, which nothing looks up."""
    return as_batch(ids.take(np.arange(*rows)), spill, keep_text=ids.kind == "text")
