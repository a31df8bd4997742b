"""Negative links, and the edges that a batch of links must not see."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gformat._arrays import Array
from gformat._draws.edges import draw_edges, substream
from gformat._graph.relations import Relation, RelationKey
from gformat._graph.views import store_of
from gformat._rows.rows import has_edges
from gformat.errors import InputError, UsageError

_ROUNDS = 2000

Pairs = tuple[Array, Array]


def _random_nodes(stream: int, count: int, num_nodes: int) -> Array:
    return draw_edges(stream, np.zeros(1, np.int64), np.array([num_nodes]), count, True)[1]


def draw_negatives(relation: Relation, seed: int, count: int, src: Array | None, check: bool) -> Pairs:
    """Uniform pairs, or uniform destinations for given sources. With `check`, those that are edges are drawn again."""
    ends = [np.empty(count, np.int64) if src is None else src, np.empty(count, np.int64)]
    pending = np.arange(count)
    for attempt in range(_ROUNDS):
        for end, node_type in list(enumerate((relation._src, relation._dst)))[src is not None :]:
            ends[end][pending] = _random_nodes(substream(seed, 1, attempt, end), len(pending), node_type.num_nodes)
        pending = pending[has_edges(store_of(relation), ends[0][pending], ends[1][pending])] if check else pending[:0]
        if not len(pending):
            return ends[0], ends[1]
    whose = "the graph is" if src is None else f"node {src[pending[0]]} is"
    raise InputError(
        f"{_ROUNDS} draws found no negative, so {whose} linked to nearly all nodes; leave out check_negatives"
    )


def excluded_pairs(
    key: RelationKey, links: Pairs, sampled: Iterable[RelationKey], listed: list[RelationKey]
) -> dict[RelationKey, Pairs]:
    """The links for their own relation, its reverses and those listed, in each direction that its node types allow."""
    src, name, dst = key
    names = (name, f"rev_{name}", name.removeprefix("rev_"))
    reverses = [other for other in sampled if other[::2] == (dst, src) and other[1] in names]
    pairs = {}
    for other in (key, *reverses, *listed):
        ways = [ends for types, ends in (((src, dst), links), ((dst, src), links[::-1])) if other[::2] == types]
        if not ways:
            raise UsageError(f"exclude lists {other}, which has no edges between {src!r} and {dst!r}")
        pairs[other] = np.concatenate([ends[0] for ends in ways]), np.concatenate([ends[1] for ends in ways])
    return pairs
