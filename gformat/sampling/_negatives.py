"""Random negative links: uniform or by weight, among the nodes that exist at each link's time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gformat._draws.edges import draw_edges
from gformat._draws.streams import substream
from gformat._rows.rows import has_edges
from gformat._runtime.arrays import Array, ArrayLike, as_array, is_float
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat.errors import InputError, NotFoundError, UsageError
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._times import time_limits
from gformat.sampling._walk import NEGATIVES, Pairs

if TYPE_CHECKING:
    from gformat.sampling._walker import Walker

_ROUNDS = 2000
_FRACTION_BITS = 53  # of a float64


class _Sums(NamedTuple):
    nodes: Array | None
    sums: Array


class NodeWeights:
    """A weight for each node of a type. Kept from batch to batch, it works out its sums only once."""

    def __init__(self, values: ArrayLike) -> None:
        weights = as_array(values)
        if weights.ndim != 1 or not (weights.dtype.kind in "biu" or is_float(weights.dtype)):
            raise UsageError(
                f"the negatives' weights must be one number per node, but are {weights.dtype} of shape {weights.shape}"
            )
        self.weights = weights.astype(np.float64)
        if not (self.weights >= 0).all() or not np.isfinite(self.weights.sum()):
            raise InputError("a weight to draw negatives by is negative, NaN or infinite")
        self._sums: _Sums | None = None

    def sums(self, nodes: Array | None) -> Array:
        """The weight before each of some nodes, or of all, and then their total."""
        known = self._sums
        if known is not None and known.nodes is nodes:
            return known.sums
        weights = self.weights
        if nodes is not None:
            weights = weights[nodes]
        sums = np.concatenate([[0.0], weights.cumsum()])
        self._sums = _Sums(nodes, sums)
        return sums


Weights = NodeWeights | str  # the name of node data


@dataclass(frozen=True)
class Pool:
    """The nodes that one end of each negative is drawn from: the first `sizes[i]` of `nodes` for negative i."""

    name: str
    nodes: Array | None  # None stands for all nodes, in their order
    sizes: Array | int
    sums: Array | None

    def draw(self, stream: int, negatives: Array) -> Array:
        sizes = self.sizes
        if not isinstance(sizes, int):
            sizes = sizes[negatives]
        if self.sums is not None:
            picks = self._by_weight(stream, self.sums, np.broadcast_to(sizes, len(negatives)))
        elif not np.all(sizes):
            raise InputError(f"no node of {self.name!r} exists at the time of a link, so it can have no negative")
        elif isinstance(sizes, int):
            picks = _below(stream, sizes, len(negatives))
        else:
            _, picks = draw_edges(stream, negatives, sizes, 1, True)
        if self.nodes is None:
            return picks
        return self.nodes[picks]

    def _by_weight(self, stream: int, sums: Array, sizes: Array) -> Array:
        totals = sums[sizes]
        if not totals.all():
            raise InputError(f"all nodes of {self.name!r} that could be a link's negative have the weight 0")
        fractions = _below(stream, 1 << _FRACTION_BITS, len(sizes)) / (1 << _FRACTION_BITS)
        targets = np.minimum(fractions * totals, np.nextafter(totals, 0))  # the product may round up to the total
        return sums.searchsorted(targets, "right") - 1


def _below(stream: int, limit: int, count: int) -> Array:
    _, numbers = draw_edges(stream, np.zeros(1, np.int64), np.array([limit]), count, True)
    return numbers


def make_pool(walker: Walker, node_type: NodeTypeStore, weights: Weights | None, times: Array | None) -> Pool:
    """`times` has one for each negative."""
    births = walker.node_times(node_type.name)
    key = ("negatives", node_type.number, walker.options.time)
    nodes, birth_keys = node_type.parts.kept(key, partial(_candidates, node_type, births))
    sizes: Array | int = node_type.num_nodes - len(node_type.retired)
    if births is not None and birth_keys is not None and times is not None:
        sizes = birth_keys.searchsorted(time_limits(births.scale, times, None).latest, "right")
    if weights is None:
        return Pool(node_type.name, nodes, sizes, None)
    if isinstance(weights, str):
        weights = _stored_weights(walker, node_type, weights)
    if len(weights.weights) != node_type.num_nodes:
        raise UsageError(
            f"the negatives need a weight for each of the {node_type.num_nodes} nodes of {node_type.name!r}, "
            f"but there are {len(weights.weights)}"
        )
    return Pool(node_type.name, nodes, sizes, weights.sums(nodes))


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


def _stored_weights(walker: Walker, node_type: NodeTypeStore, name: str) -> NodeWeights:
    if name not in node_type.data:
        raise NotFoundError(f"{node_type.name!r} has no node data named {name!r} to draw negatives by")
    column = node_type.data[name]
    return column.parts.kept((column.key, "weights"), lambda: NodeWeights(walker.whole_column(column)))


def draw_negatives(src: Pool | Array, dst: Pool, count: int, rng_seed: int, real: RelationStore | None) -> Pairs:
    """Random pairs, or random destinations for given sources. Those that are edges of `real` are drawn again."""
    sources = np.empty(count, np.int64) if isinstance(src, Pool) else src
    destinations = np.empty(count, np.int64)
    pending = np.arange(count)
    for attempt in range(_ROUNDS):
        if isinstance(src, Pool):
            sources[pending] = src.draw(substream(rng_seed, NEGATIVES, attempt, 0), pending)
        destinations[pending] = dst.draw(substream(rng_seed, NEGATIVES, attempt, 1), pending)
        if real is None:
            return sources, destinations
        pending = pending[has_edges(real, sources[pending], destinations[pending])]
        if not len(pending):
            return sources, destinations
    whose = "the graph is" if isinstance(src, Pool) else f"node {src[pending[0]]} is"
    raise InputError(
        f"{_ROUNDS} draws found no negative, so {whose} linked to nearly all nodes; leave out check_negatives"
    )
