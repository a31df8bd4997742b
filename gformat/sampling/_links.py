"""Sampling around links: their negatives, the seeds that their endpoints make, and the edges that they must not see."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gformat._runtime.arrays import Array, as_numbers
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._expansion import Pairs, Seeds, expand
from gformat.sampling._negatives import Negatives
from gformat.sampling._nodes import Change, HopSampler
from gformat.sampling._options import Exclude, LinkOptions
from gformat.sampling._plan import HopPlan
from gformat.sampling._reverses import reverses_of
from gformat.sampling._sample import Fields, Sample, SampledLinks


class LinkSeeds(NamedTuple):
    """The given links of one batch, as flat arrays of checked nodes. The sampler adds the random negatives."""

    src: Array
    dst: Array
    input_id: Array | None = None
    labels: Array | None = None
    times: Array | None = None  # from `as_times`
    hard_negatives: Array | None = None


def link_key(store: Store, relation: RelationKey | str | None) -> RelationKey:
    """Links may be of a relation that the graph lacks, between node types that it has."""
    match relation:
        case (str(src), str(name), str(dst)) if src in store.node_types and dst in store.node_types:
            return src, name, dst
    return store.relation(relation).key


class LinkSampler(HopSampler[LinkSeeds]):
    """As in PyG, the seeds are the distinct endpoints in ascending order; or if disjoint, each starts its own tree."""

    def __init__(self, plan: HopPlan, key: RelationKey, options: LinkOptions, changes: Sequence[Change] = ()) -> None:
        super().__init__(plan, changes)
        if options.check_negatives and plan.reader.is_collective:
            raise UsageError("check_negatives needs all partitions in one process")
        self._key = key
        self._src_type, _, self._dst_type = key
        self._options = options
        self._negatives = None
        if options.negatives:
            self._negatives = Negatives(plan, key, options)
        self._excluded = _excluded_routes(plan, key, options.exclude)

    def __reduce__(self) -> tuple[Any, ...]:
        return LinkSampler, (self.plan, self._key, self._options, self.changes)

    def around(self, links: LinkSeeds, rng_seed: int) -> Sample:
        """The sample, before any changes and without metadata."""
        self.plan.check_times(links.times)
        count = len(links.src)
        src, dst = self._with_negatives(links, rng_seed)
        times = None
        if links.times is not None:
            times = np.resize(links.times, len(dst))  # negative i is one of link i modulo their number
        if self.plan.disjoint:
            seeds, indices = self._seed_per_endpoint(src, dst, times, count)
        else:
            seeds, indices = self._distinct_endpoints(src, dst)
        banned = {number: _banned_pairs(links, *ways) for number, ways in self._excluded.items()}
        sample = expand(self.plan, seeds._replace(banned=banned), rng_seed)
        sample.links = SampledLinks(self._key, *indices, count)
        sample.times = times
        if self.plan.disjoint and count:  # the trees of a link's endpoints and of its negatives count as its subgraph
            link_of_tree = np.arange(len(dst)) % count
            link_of_tree = np.concatenate([link_of_tree[: self._num_sources(src, count)], link_of_tree])
            for name, nodes in sample.nodes.items():
                sample.nodes[name] = nodes._replace(subgraphs=link_of_tree[nodes.subgraphs])
        return sample

    def _with_negatives(self, links: LinkSeeds, rng_seed: int) -> Pairs:
        """The links, the negatives that are given, and then the random ones."""
        sources = [links.src]
        destinations = [links.dst]
        hard = links.hard_negatives
        if hard is not None:
            if hard.ndim not in (1, 2) or len(hard) != len(links.src):
                raise UsageError(
                    f"hard_negatives needs a node, or a row of nodes, for each of the {len(links.src)} links, "
                    f"but has the shape {hard.shape}"
                )
            sources.append(np.resize(links.src, hard.size))
            destinations.append(as_numbers(hard, self.plan.store.node_types[self._dst_type].num_nodes).T.ravel())
        count = math.ceil(self._options.negatives * len(links.src))
        if self._negatives is not None and count:
            random_src, random_dst = self._negatives.draw(links.src, links.times, count, rng_seed)
            sources.append(random_src)
            destinations.append(random_dst)
        return np.concatenate(sources), np.concatenate(destinations)

    def _distinct_endpoints(self, src: Array, dst: Array) -> tuple[Seeds, Pairs]:
        if self._src_type == self._dst_type:
            nodes, indices = np.unique(np.concatenate([src, dst]), return_inverse=True)
            return Seeds({self._src_type: nodes}), (indices[: len(src)], indices[len(src) :])
        sources, src_indices = np.unique(src, return_inverse=True)
        destinations, dst_indices = np.unique(dst, return_inverse=True)
        return Seeds({self._src_type: sources, self._dst_type: destinations}), (src_indices, dst_indices)

    def _num_sources(self, src: Array, count: int) -> int:
        """Those that start a tree. The negatives of a triplet share the source of its link."""
        return count if self._options.triplets else len(src)

    def _seed_per_endpoint(self, src: Array, dst: Array, times: Array | None, count: int) -> tuple[Seeds, Pairs]:
        """The sources, and then the destinations."""
        sources = src[: self._num_sources(src, count)]
        if times is not None:
            times = np.concatenate([times[: len(sources)], times])
        src_indices = np.resize(np.arange(len(sources)), len(src))
        dst_indices = np.arange(len(dst))
        if self._src_type == self._dst_type:
            seeds = Seeds({self._src_type: np.concatenate([sources, dst])}, times)
            return seeds, (src_indices, dst_indices + len(sources))
        return Seeds({self._src_type: sources, self._dst_type: dst}, times), (src_indices, dst_indices)

    def sample(self, seeds: LinkSeeds, rng_seed: int) -> Sample:
        sample = self.changed(self.around(seeds, rng_seed))
        assert sample.links is not None
        _, src, dst, count = sample.links
        if self._options.triplets:
            per_link = max(len(dst) // max(count, 1) - 1, 0)
            negatives = dst[count:].reshape(per_link, count).T.copy()  # negative `j * count + i` belongs to link i
            if per_link == 1:
                negatives = negatives[:, 0]
            sample.metadata = seeds.input_id, src[:count], dst[:count], negatives, self.counted(seeds.times)
        else:
            labels = _labels_with(seeds, len(src) - count)
            sample.metadata = seeds.input_id, np.stack([src, dst]), labels, self.counted(sample.times)
        return sample

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        if not self._options.triplets:
            return {self._key: dict(zip(("input_id", "edge_label_index", "edge_label", "edge_label_time"), metadata))}
        input_id, src, positives, negatives, times = metadata[:5]
        # The links that a `Data` brings along are removed, since their node numbers are not the batch's.
        fields: Fields = {self._key: {"input_id": input_id, "edge_label_index": None, "edge_label_time": None}}
        fields[self._src_type] = {"src_index": src}
        fields.setdefault(self._dst_type, {}).update(dst_pos_index=positives, dst_neg_index=negatives)
        fields[self._src_type]["seed_time"] = times
        fields[self._dst_type]["seed_time"] = times
        return fields


def _labels_with(links: LinkSeeds, negatives: int) -> Array | None:
    """The links' labels, which are 1 unless they are given, and then a 0 for each negative."""
    labels = links.labels
    if labels is None and not negatives:
        return None
    if labels is None:
        labels = np.ones(len(links.src), np.float32)
    return np.concatenate([labels, np.zeros((negatives, *labels.shape[1:]), labels.dtype)])


def _excluded_routes(plan: HopPlan, key: RelationKey, exclude: Exclude) -> dict[int, tuple[bool, bool]]:
    """For each route that must not give the links: whether its node types allow them forward, and backward."""
    if not exclude:
        return {}
    if isinstance(exclude, str):
        exclude = [exclude]
    if isinstance(exclude, Iterable):
        others = reverses_of(plan.store, key, plan.fanouts, probe=False)
        others += [plan.store.relation(name).key for name in exclude]
    else:
        others = plan.leaking_links(key)
    src_type, _, dst_type = key
    routes = {}
    for other in (key, *others):
        forward = other[::2] == (src_type, dst_type)
        backward = other[::2] == (dst_type, src_type)
        if not forward and not backward:
            raise UsageError(f"exclude lists {other}, which has no edges between {src_type!r} and {dst_type!r}")
        if other in plan.relations.indices:
            routes[plan.relations.indices[other]] = forward, backward
    return routes


def _banned_pairs(links: LinkSeeds, forward: bool, backward: bool) -> Pairs:
    if forward and backward:
        return np.concatenate([links.src, links.dst]), np.concatenate([links.dst, links.src])
    if forward:
        return links.src, links.dst
    return links.dst, links.src
