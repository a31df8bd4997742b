"""Adds the reverse of each sampled edge to a batch."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.relations import RelationKey
from gformat.errors import UsageError

EdgeValues = dict[str, Array | None]  # `edge_index`, `e_id` and the edge data of one relation


@dataclass(frozen=True)
class Reverse:
    """The relation whose edges, turned around, join another's. Only if it is a mirror do their ids and data too."""

    key: RelationKey
    is_mirror: bool
    by_source: bool = False  # the order of the result; by source, its edge i is edge i of the other, turned around


def _mirrors_by_name(key: RelationKey) -> list[RelationKey]:
    src, name, dst = key
    names = [f"rev_{name}"]
    if name.startswith("rev_"):
        names.append(name.removeprefix("rev_"))
    return [(dst, each, src) for each in names]


def find_reverses(
    sampled: Mapping[RelationKey, list[str]], relations: Iterable[RelationKey], with_ids: bool
) -> dict[RelationKey, Reverse]:
    """A relation's reverse is `rev_NAME`, or itself within one node type, or else the only one that runs the other way.

    sampled: the edge data that is gathered of each sampled relation.
    with_ids: whether an added edge may have the id and data of the edge that it mirrors.
    """
    by_ends = defaultdict(list)
    for key in relations:
        by_ends[key[0], key[2]].append(key)
    reverses = {}
    for key in sampled:
        opposite = by_ends[key[2], key[0]]
        mirrors = [each for each in _mirrors_by_name(key) if each in sampled]
        if key[0] == key[2]:
            mirrors.append(key)
        if mirrors:
            _, name, _ = key
            # Without ids, only their order can pair the edges of `rev_NAME` with those of `NAME`, as it does in PyG.
            by_source = not with_ids and name.startswith("rev_") and mirrors[0] != key
            reverses[key] = Reverse(mirrors[0], with_ids, by_source)
            if with_ids and set(sampled[key]) != set(sampled[mirrors[0]]):
                raise UsageError(f"bidirectional needs the same edge data of {key} and {mirrors[0]}; see `edge_data`")
        elif len(opposite) == 1 and opposite[0] in sampled:
            reverses[key] = Reverse(opposite[0], is_mirror=False)
        else:
            _report_no_reverse(key, opposite)
    return reverses


def _report_no_reverse(key: RelationKey, opposite: list[RelationKey]) -> None:
    unsampled = [each for each in opposite if len(opposite) == 1 or each in _mirrors_by_name(key)]
    if unsampled:
        raise UsageError(f"bidirectional needs {unsampled[0]} to be sampled too")
    warnings.warn(
        f"Cannot convert to bidirectional graph: {key} has no reverse edge type, so its edges stay as they are sampled",
        stacklevel=2,
    )


def both_ways(own: EdgeValues, other: EdgeValues, reverse: Reverse) -> EdgeValues:
    """One edge per pair of nodes."""
    assert own["edge_index"] is not None and other["edge_index"] is not None
    ends = np.concatenate([own["edge_index"], other["edge_index"][::-1]], axis=1)
    minor, major = ends
    if reverse.by_source:
        major, minor = ends
    pairs = major * (ends.max(initial=0) + 1) + minor
    _, first = np.unique(pairs, return_index=True)
    result: EdgeValues = {"edge_index": np.ascontiguousarray(ends[:, first])}
    if not reverse.is_mirror:
        return result
    for name, values in own.items():
        mirrored = other[name]
        if name != "edge_index" and values is not None and mirrored is not None:
            result[name] = np.concatenate([values, mirrored])[first]
    return result
