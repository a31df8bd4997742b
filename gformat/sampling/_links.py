"""Sampling around links: their negatives, the seeds that their ends make, and the edges that they must not see."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gformat._draws.tables import OrderedSet
from gformat._runtime.arrays import Array, as_numbers
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._negatives import Pool, Weights, draw_negatives, make_pool
from gformat.sampling._reverses import end_types
from gformat.sampling._sample import Sample, SampledLinks
from gformat.sampling._walk import Pairs, Seeds, Walk

if TYPE_CHECKING:
    from gformat.sampling._walker import Walker

Exclude = bool | str | Sequence[RelationKey | str]
_MOST_NEGATIVES = 1 << 20  # for each link


class Links(NamedTuple):
    """Flat arrays of checked nodes. The graph has the node types of `key`, but may lack the relation."""

    key: RelationKey
    src: Array
    dst: Array
    times: Array | None = None  # one per link, from `as_times`


@dataclass(frozen=True)
class LinkOptions:
    """Those of `NeighborSampler.sample_links`, and one for the loaders."""

    negatives: float = 0
    triplets: bool = False
    check_negatives: bool = False
    exclude: Exclude = False
    src_weights: Weights | None = None
    dst_weights: Weights | None = None
    pyg_seeds: bool = False  # the distinct ends in ascending order; or if disjoint, each end in a subgraph of its own

    def __post_init__(self) -> None:
        amount = self.negatives
        if not 0 <= amount <= _MOST_NEGATIVES or (self.triplets and amount != int(amount)):
            raise UsageError(f"negatives must be a number from 0, and a whole one for triplets, but is {amount!r}")


def link_key(store: Store, relation: RelationKey | str | None) -> RelationKey:
    """Links may be of a relation that the graph lacks, between node types that it has."""
    match relation:
        case (str(src), str(name), str(dst)) if src in store.node_types and dst in store.node_types:
            return src, name, dst
    return store.relation(relation).key


def sample_links(
    walker: Walker, links: Links, options: LinkOptions, rng_seed: int, hard_negatives: Array | None
) -> Sample:
    walker.check_times(links.times)
    count = len(links.src)
    src, dst = _with_negatives(walker, links, options, rng_seed, hard_negatives)
    times = None
    if links.times is not None:
        times = np.resize(links.times, len(dst))  # negative i is one of link i modulo their number
    ends = Links(links.key, src, dst, times)
    trees = walker.disjoint and (options.triplets or options.pyg_seeds)
    if trees and options.triplets:
        seeds, places = _seed_per_end(ends, count)
    elif trees:
        seeds, places = _seed_per_end(ends, len(src))
    elif options.pyg_seeds:
        seeds, places = _sorted_seeds(ends)
    else:
        seeds, places = _distinct_seeds(walker, ends)
    if options.exclude:
        seeds = replace(seeds, banned=_banned_pairs(walker, links, options.exclude))

    sample = Walk(walker, seeds, rng_seed).run()
    labels = np.zeros(len(dst), np.float32)
    labels[:count] = 1
    sample.links = SampledLinks(links.key, *places, labels)
    sample.times = times
    if trees and options.triplets and count:  # the trees of a link's ends and negatives count as its subgraph
        for nodes in sample.nodes.values():
            assert nodes.subgraphs is not None
            nodes.subgraphs %= count
    return sample


def _with_negatives(
    walker: Walker, links: Links, options: LinkOptions, rng_seed: int, hard_negatives: Array | None
) -> Pairs:
    """The links, the negatives that are given, and then the random ones."""
    src_type, dst_type = map(walker.store.node_type, end_types(links.key))
    sources = [links.src]
    destinations = [links.dst]
    if hard_negatives is not None:
        if hard_negatives.ndim not in (1, 2) or len(hard_negatives) != len(links.src):
            raise UsageError(
                f"hard_negatives needs a node, or a row of nodes, for each of the {len(links.src)} links, "
                f"but has the shape {hard_negatives.shape}"
            )
        sources.append(np.resize(links.src, hard_negatives.size))
        destinations.append(as_numbers(hard_negatives, dst_type.num_nodes).T.ravel())

    count = math.ceil(options.negatives * len(links.src))
    if count:
        times = None
        if links.times is not None:
            times = np.resize(links.times, count)
        src: Pool | Array = np.resize(links.src, count)
        if not options.triplets:
            src = make_pool(walker, src_type, options.src_weights, times)
        dst = make_pool(walker, dst_type, options.dst_weights, times)
        real = None
        if options.check_negatives:
            real = walker.store.relation(links.key)
        random_src, random_dst = draw_negatives(src, dst, count, rng_seed, real)
        sources.append(random_src)
        destinations.append(random_dst)
    return np.concatenate(sources), np.concatenate(destinations)


def _distinct_seeds(walker: Walker, links: Links) -> tuple[Seeds, Pairs]:
    """The ends in the order in which they first come. With disjoint subgraphs, both ends of a link share one."""
    src_type, _, dst_type = links.key
    base = max(1, *(walker.store.node_types[name].num_nodes for name in (src_type, dst_type)))
    offsets = np.zeros_like(links.src)
    if walker.disjoint:
        offsets = base * np.arange(len(links.src))
    keys = {src_type: OrderedSet(), dst_type: OrderedSet()}
    src = keys[src_type].insert(offsets + links.src)
    dst = keys[dst_type].insert(offsets + links.dst)
    nodes = {name: each.keys() % base for name, each in keys.items()}
    subgraphs = {name: each.keys() // base for name, each in keys.items()}
    return Seeds(nodes, subgraphs, len(links.src), links.times), (src, dst)


def _sorted_seeds(links: Links) -> tuple[Seeds, Pairs]:
    src_type, _, dst_type = links.key
    if src_type == dst_type:
        nodes = {src_type: np.union1d(links.src, links.dst)}
    else:
        nodes = {src_type: np.unique(links.src), dst_type: np.unique(links.dst)}
    places = nodes[src_type].searchsorted(links.src), nodes[dst_type].searchsorted(links.dst)
    return Seeds(nodes, {}, 1, None), places


def _seed_per_end(links: Links, num_sources: int) -> tuple[Seeds, Pairs]:
    """The first sources, which the other links repeat, and then all destinations, each in a subgraph of its own."""
    src_type, _, dst_type = links.key
    sources = links.src[:num_sources]
    numbers = np.arange(num_sources + len(links.dst))
    times = None
    if links.times is not None:
        times = np.concatenate([links.times[:num_sources], links.times])
    src = np.resize(numbers[:num_sources], len(links.src))
    if src_type == dst_type:
        nodes = {src_type: np.concatenate([sources, links.dst])}
        return Seeds(nodes, {src_type: numbers}, len(numbers), times), (src, numbers[num_sources:])
    nodes = {src_type: sources, dst_type: links.dst}
    subgraphs = {src_type: numbers[:num_sources], dst_type: numbers[num_sources:]}
    return Seeds(nodes, subgraphs, len(numbers), times), (src, np.arange(len(links.dst)))


def _banned_pairs(walker: Walker, links: Links, exclude: Exclude) -> dict[RelationKey, Pairs]:
    """The links for their own relation, its reverses and those listed, in each direction that its node types allow."""
    if isinstance(exclude, str):
        exclude = [exclude]
    if isinstance(exclude, Iterable):
        others = walker.reverses.named(links.key) + [walker.store.relation(name).key for name in exclude]
    else:
        others = walker.reverses.of(walker.store.relation(links.key))
    src_type, _, dst_type = links.key
    pairs = {}
    for key in (links.key, *others):
        forward = end_types(key) == (src_type, dst_type)
        backward = end_types(key) == (dst_type, src_type)
        if forward and backward:
            pairs[key] = np.concatenate([links.src, links.dst]), np.concatenate([links.dst, links.src])
        elif forward:
            pairs[key] = links.src, links.dst
        elif backward:
            pairs[key] = links.dst, links.src
        else:
            raise UsageError(f"exclude lists {key}, which has no edges between {src_type!r} and {dst_type!r}")
    return pairs
