"""Random negative links: uniform or by weight, among the nodes that exist at each link's time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from gformat._draws.streams import Stream, substream
from gformat._rows.rows import has_edges
from gformat._runtime.arrays import Array, ArrayLike, as_array, groups, is_float
from gformat._runtime.splitmix import GOLDEN, mix
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationKey
from gformat.errors import InputError, NotFoundError, UsageError
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._options import LinkOptions
from gformat.sampling._plan import HopPlan
from gformat.sampling._times import time_limits

_ROUNDS = 2000


class Negatives:
    """Random pairs, or for triplets random destinations. With `check_negatives`, real edges are drawn again."""

    def __init__(self, plan: HopPlan, keys: Sequence[RelationKey], options: LinkOptions) -> None:
        self._sources = None
        if not options.triplets:
            self._sources = _Pools(plan, [key[0] for key in keys], options.src_weights)
        self._destinations = _Pools(plan, [key[2] for key in keys], options.dst_weights)
        self._real = None
        if options.check_negatives:
            self._real = [plan.store.relation(key) for key in keys]

    def draw(
        self, link_src: Array, relations: Array, times: Array | None, rng_seeds: Sequence[int]
    ) -> tuple[Array, Array]:
        """A negative for each of some links' sources, which have a row for each sample.

        relations, times: flat, with an entry for each. A relation is an index among the keys.
        """
        streams = np.array([substream(seed, Stream.NEGATIVES) for seed in rng_seeds], np.uint64)
        keys = mix(streams[:, None] + GOLDEN * np.arange(link_src.shape[1], dtype=np.uint64)).ravel()
        pending = np.arange(link_src.size)
        src = link_src.flatten()
        dst = np.empty(link_src.size, np.int64)
        for attempt in range(_ROUNDS):
            asked = relations[pending], None if times is None else times[pending]
            for side, (pools, nodes) in enumerate(((self._sources, src), (self._destinations, dst))):
                if pools is not None:
                    nodes[pending] = pools.draw(mix(keys[pending] + np.uint64(2 * attempt + side)), *asked)
            is_real = np.zeros(len(pending), bool)
            if self._real is not None:
                for relation, own in groups(relations[pending]):
                    is_real[own] = has_edges(self._real[relation], src[pending[own]], dst[pending[own]])
            pending = pending[is_real]
            if not len(pending):
                return src.reshape(link_src.shape), dst.reshape(link_src.shape)
        whose = f"node {src[pending[0]]} is" if self._sources is None else "the graph is"
        raise InputError(
            f"{_ROUNDS} draws found no negative, so {whose} linked to nearly all nodes; leave out check_negatives"
        )


class _Pools:
    """For one endpoint, whose node type in each relation is given."""

    def __init__(self, plan: HopPlan, types: list[str], weights: ArrayLike | str | None) -> None:
        node_types = [plan.store.node_types[name] for name in types]
        self._types = np.array([node_type.number for node_type in node_types])
        self._pools = {node_type.number: _Pool(plan, node_type, weights) for node_type in dict.fromkeys(node_types)}

    def draw(self, words: Array, relations: Array, times: Array | None) -> Array:
        if len(self._pools) == 1:
            return self._pools[self._types[0]].draw(words, times)
        nodes = np.empty(len(words), np.int64)
        for number, own in groups(self._types[relations]):
            nodes[own] = self._pools[number].draw(words[own], None if times is None else times[own])
        return nodes


class _Pool:
    """The nodes that one endpoint is drawn from, the oldest first, so that those of any time are the first so many."""

    def __init__(self, plan: HopPlan, node_type: NodeTypeStore, weights: ArrayLike | str | None) -> None:
        self._node_type = node_type
        self._size = node_type.num_nodes - len(node_type.retired)
        self._births = plan.node_times.get(node_type.name)
        purpose = ("negatives", node_type.number, plan.options.time)
        self._nodes, self._birth_keys = node_type.parts.kept(purpose, partial(_candidates, node_type, self._births))
        self._sums = None
        if isinstance(weights, str):
            if weights not in node_type.data:
                raise NotFoundError(f"{node_type.name!r} has no node data named {weights!r} to draw negatives by")
            self._sums = plan.reader.whole(node_type.data[weights], purpose, self._running_sums)
        elif weights is not None:
            self._sums = self._running_sums(as_array(weights))

    def _running_sums(self, weights: Array) -> Array:
        """The weight before each node of the pool, and then their total."""
        if weights.ndim != 1 or not (weights.dtype.kind in "biu" or is_float(weights.dtype)):
            raise UsageError(
                f"the negatives' weights must be one number per node, but are {weights.dtype} of shape {weights.shape}"
            )
        if len(weights) != self._node_type.num_nodes:
            raise UsageError(
                f"the negatives need a weight for each of the {self._node_type.num_nodes} nodes "
                f"of {self._node_type.name!r}, but there are {len(weights)}"
            )
        weights = weights.astype(np.float64)
        if not (weights >= 0).all() or not np.isfinite(weights.sum()):
            raise InputError("a weight to draw negatives by is negative, NaN or infinite")
        if self._nodes is not None:
            weights = weights[self._nodes]
        return np.concatenate([[0.0], weights.cumsum()])

    def draw(self, words: Array, times: Array | None) -> Array:
        """A node for each of some random uint64, that exists at its time."""
        sizes = np.full(len(words), self._size)
        if self._births is not None and self._birth_keys is not None and times is not None:
            sizes = self._birth_keys.searchsorted(time_limits(self._births.scale, times, None).latest, "right")
        name = self._node_type.name
        if self._sums is None:
            if np.count_nonzero(sizes) < len(sizes):
                raise InputError(f"no node of {name!r} exists at the time of a link, so it can have no negative")
            picks = (words % sizes.astype(np.uint64)).astype(np.int64)
        else:
            totals = self._sums[sizes]
            if not totals.all():
                raise InputError(f"all nodes of {name!r} that could be a link's negative have the weight 0")
            targets = words / 2.0**64 * totals
            targets = np.minimum(targets, np.nextafter(totals, 0))  # the product may round up to the total
            picks = self._sums.searchsorted(targets, "right") - 1
        if self._nodes is None:
            return picks
        return self._nodes[picks]


def _candidates(node_type: NodeTypeStore, births: NodeTimes | None) -> tuple[Array | None, Array | None]:
    """The nodes that are not retired, the oldest first, or None for all in their order; and the keys of their times."""
    nodes = None
    if len(node_type.retired):
        nodes = np.delete(np.arange(node_type.num_nodes), node_type.retired)
    if births is None:
        return nodes, None
    keys = births.keys
    if nodes is not None:
        keys = keys[nodes]
    if births.ascending:
        return nodes, keys
    order = keys.argsort(kind="stable")
    if nodes is None:
        return order, keys[order]
    return nodes[order], keys[order]
