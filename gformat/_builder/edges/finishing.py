"""Filters, mirrors and merges the records of a relation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from gformat._builder.columns.values import cast_features
from gformat._builder.edges.merging import merge_parallel
from gformat._builder.options import BuildOptions
from gformat._builder.records.relations import EdgeList, Mirror
from gformat._formats.model import RelationKey, is_bipartite, reverse_key
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Records, index_dtype, joined, num_rows, sliced
from gformat._tasks.filtering import keep_rows
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError, UsageError


def finish_edges(workspace: Workspace, collected: Iterable[EdgeList], options: BuildOptions) -> list[EdgeList]:
    """All relations, ready to be sorted."""
    relations: dict[RelationKey, EdgeList] = {}
    for edges in collected:
        cast_features(edges.records, options.feature_dtype)
        filter_and_mirror(workspace, edges, options.undirected, options.drop_self_loops)
        merge_edges(workspace, edges, options.merge)
        add_relation(relations, edges)
        if options.undirected and is_bipartite(edges.key):
            add_relation(relations, reverse_of(edges))
    return list(relations.values())


def add_relation(relations: dict[RelationKey, EdgeList], edges: EdgeList) -> None:
    if edges.key in relations:
        raise InputError(f"the relation {edges.key} arises twice; is the graph undirected already?")
    relations[edges.key] = edges


def reverse_of(edges: EdgeList) -> EdgeList:
    return replace(edges, key=reverse_key(edges.key), records=_swapped(edges.records), meanings=dict(edges.meanings))


def _swapped(records: Records) -> Records:
    return records | {"src": records["dst"], "dst": records["src"]}


def merge_edges(workspace: Workspace, edges: EdgeList, rule: str | None) -> None:
    if rule:
        mirrored_records = edges.num_records if edges.mirrored else None
        edges.records = merge_parallel(workspace, edges.records, rule, mirrored_records, edges.in_id_order)
        edges.in_id_order = False


def filter_and_mirror(workspace: Workspace, edges: EdgeList, undirected: bool, drop_self_loops: bool) -> None:
    """Adds the reverses that the input or `undirected` asks for. A relation between two node types stays as it is."""
    if is_bipartite(edges.key):
        return
    records = edges.records
    mirrors = edges.to_mirror
    if undirected and not edges.mirrored:
        mirrors = _covering(mirrors, num_rows(records))
    if mirrors or undirected:
        edges.mirrored = True
    records["ids"] = records["ids"].astype(index_dtype(edges.num_ids))
    reverses = [_reverses(workspace, edges, mirror) for mirror in mirrors]
    if drop_self_loops:
        records = without_loops(workspace, records)
    if reverses:
        records = joined(records, [records, *reverses])
    edges.records = records
    edges.to_mirror = []


def _covering(mirrors: list[Mirror], count: int) -> list[Mirror]:
    """The given ranges, and plain ones for all records between them."""
    cuts = {0, count}
    for mirror in mirrors:
        cuts |= {mirror.start, mirror.stop}
    return [Mirror(start, stop, Mirror(start, stop, True) in mirrors) for start, stop in pairwise(sorted(cuts))]


def _reverses(workspace: Workspace, edges: EdgeList, mirror: Mirror) -> Records:
    records = _swapped(without_loops(workspace, sliced(edges.records, mirror.start, mirror.stop)))
    records["ids"] = records["ids"].apply(partial(np.add, edges.num_records))
    if mirror.negate and "weights" in records:
        records["weights"] = records["weights"].apply(_negated)
    return records


def _negated(weights: Array) -> Array:
    result = weights
    if weights.dtype != bool:
        result = weights.dtype.type(0) - weights
    if weights.dtype.kind in "biu":
        kept_their_sign = (weights != 0) & ((result < 0) == (weights < 0))
        if kept_their_sign.any():
            raise UsageError(
                f"a skew-symmetric matrix needs weights that can be negated, which {weights.dtype} cannot hold"
            )
    return result


def without_loops(workspace: Workspace, records: Records) -> Records:
    return keep_rows(workspace, records, _no_loop)


def _no_loop(records: Records) -> Array:
    return records["src"].read() != records["dst"].read()
