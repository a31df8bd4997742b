"""Sampling around links: their negatives, the seeds that their endpoints make, and the edges that they must not see."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gformat._rows.reverses import reverses_of
from gformat._runtime.arrays import Array, as_numbers, groups
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._expansion import Seeds, expand
from gformat.sampling._negatives import Negatives
from gformat.sampling._nodes import Change, HopSampler, shares
from gformat.sampling._options import Exclude, LinkOptions
from gformat.sampling._plan import HopPlan
from gformat.sampling._sample import Fields, Sample, SampledLinks, SampledNodes


class LinkSeeds(NamedTuple):
    """The given links of some batches, as flat arrays of checked nodes. The sampler adds the random negatives."""

    src: Array
    dst: Array
    input_id: Array | None = None
    labels: Array | None = None
    times: Array | None = None  # from `as_times`
    hard_negatives: Array | None = None
    relations: Array | None = None  # each link's index among the sampler's keys, if it has several


def link_key(store: Store, relation: RelationKey | str | None) -> RelationKey:
    """Links may be of a relation that the graph lacks, between node types that it has."""
    match relation:
        case (str(src), str(name), str(dst)) if src in store.node_types and dst in store.node_types:
            return src, name, dst
    return store.relation(relation).key


class LinkSampler(HopSampler[LinkSeeds]):
    """As in PyG, the seeds are the distinct endpoints in ascending order; or if disjoint, each starts its own tree.

    keys: the relations of the links. Several need `changes` that merge the sample.
    tells_relations: whether batches have `edge_label_type`.
    """

    def __init__(
        self,
        plan: HopPlan,
        keys: Sequence[RelationKey],
        options: LinkOptions,
        changes: Sequence[Change] = (),
        tells_relations: bool = False,
    ) -> None:
        super().__init__(plan, changes)
        if options.check_negatives and plan.reader.is_collective:
            raise UsageError("check_negatives needs all partitions in one process")
        store = plan.store
        self.takes_several = plan.takes_several
        self._keys = keys
        self._options = options
        self._node_types = list(store.node_types.values())
        self._types = np.array([[store.node_types[key[side]].number for key in keys] for side in (0, 2)])
        self._numbers = None
        if tells_relations:
            self._numbers = np.array([store.relations[key].number for key in keys])
        self._negatives = None
        if options.negatives:
            self._negatives = Negatives(plan, keys, options)
        self._excluded = [_excluded_routes(plan, key, options.exclude) for key in keys]

    def __reduce__(self) -> tuple[Any, ...]:
        return LinkSampler, (self.plan, self._keys, self._options, self.changes, self._numbers is not None)

    def around(self, links: LinkSeeds, rng_seeds: Sequence[int]) -> list[Sample]:
        """A sample for each random seed, before any changes and without metadata. The arrays here have a row each."""
        self.plan.check_times(links.times)
        count = len(links.src) // len(rng_seeds)
        given = np.arange(len(links.src)).reshape(len(rng_seeds), count)
        relations = _relations_of(links)
        src, dst = self._with_negatives(links, relations, given, rng_seeds)
        own_links = np.arange(dst.shape[1]) % max(count, 1)  # negative i is one of link i modulo their number
        owners = given.take(own_links, axis=1)
        types = self._types.take(relations.take(owners), axis=1)
        sources = count if self._options.triplets else dst.shape[1]  # the negatives of a triplet share its source
        endpoints = np.concatenate([src[:, :sources], dst], axis=1)
        seeds, indices = self._seeds(endpoints, np.concatenate([types[0, :, :sources], types[1]], axis=1), rng_seeds)
        link_of_tree = np.concatenate([own_links[:sources], own_links])
        if self._options.exclude:
            seeds = seeds._replace(banned=self._banned(links, relations, given.ravel() // max(count, 1)))
        if links.times is not None:
            seeds = seeds._replace(times=links.times.take(given.take(link_of_tree, axis=1).ravel()))

        samples = expand(self.plan, seeds)
        src_indices = indices.take(own_links, axis=1) if self._options.triplets else indices[:, :sources]
        for number, sample in enumerate(samples):
            sample.links = SampledLinks(types[:, number], src_indices[number], indices[number, sources:], count)
            if links.times is not None:
                sample.times = links.times.take(owners[number])
            if self.plan.disjoint:  # the trees of a link's endpoints and of its negatives count as its subgraph
                for name, nodes in sample.nodes.items():
                    sample.nodes[name] = SampledNodes(nodes.nodes, nodes.counts, link_of_tree[nodes.subgraphs])
        return samples

    def _with_negatives(
        self, links: LinkSeeds, relations: Array, given: Array, rng_seeds: Sequence[int]
    ) -> tuple[Array, Array]:
        """For each sample: its links, the negatives that are given, and then the random ones."""
        sources = [links.src.reshape(given.shape)]
        destinations = [links.dst.reshape(given.shape)]
        hard = links.hard_negatives
        if hard is not None:
            if hard.ndim not in (1, 2) or len(hard) != len(links.src):
                raise UsageError(
                    f"hard_negatives needs a node, or a row of nodes, for each of the {len(links.src)} links, "
                    f"but has the shape {hard.shape}"
                )
            checked = np.empty(hard.shape, np.int64)
            for number, own in groups(self._types[1, relations]):
                checked[own] = as_numbers(hard[own], self._node_types[number].num_nodes)
            for column in np.atleast_2d(checked.T):
                sources.append(sources[0])
                destinations.append(column.reshape(given.shape))
        count = math.ceil(self._options.negatives * given.shape[1])
        if self._negatives is not None and count:
            owners = given.take(np.arange(count), axis=1, mode="wrap")
            times = None if links.times is None else links.times.take(owners.ravel())
            random_src, random_dst = self._negatives.draw(
                links.src[owners], relations[owners.ravel()], times, rng_seeds
            )
            sources.append(random_src)
            destinations.append(random_dst)
        return np.concatenate(sources, axis=1), np.concatenate(destinations, axis=1)

    def _seeds(self, endpoints: Array, types: Array, rng_seeds: Sequence[int]) -> tuple[Seeds, Array]:
        """The seeds of all samples, and each endpoint's index among its sample's seeds of its type."""
        count, width = endpoints.shape
        nodes = {}
        subgraphs = {}
        indices = np.empty(endpoints.size, np.int64)
        for number, own in groups(types.ravel()):
            node_type = self._node_types[number]
            trees = np.arange(endpoints.size)[own]
            samples = trees // width
            chosen = endpoints.ravel()[own]
            if self.plan.disjoint:
                nodes[node_type.name], subgraphs[node_type.name] = chosen, trees
                among_all = np.arange(len(trees))
                firsts = samples.searchsorted(np.arange(count))
            else:
                distinct, among_all = _distinct(samples * node_type.num_nodes + chosen)
                subgraphs[node_type.name], nodes[node_type.name] = np.divmod(distinct, node_type.num_nodes)
                firsts = subgraphs[node_type.name].searchsorted(np.arange(count))
            indices[own] = among_all - firsts.take(samples)
        seeds = Seeds(nodes, subgraphs, max(width, 1) if self.plan.disjoint else 1, rng_seeds)
        return seeds, indices.reshape(count, width)

    def _banned(self, links: LinkSeeds, relations: Array, samples: Array) -> dict[int, Array]:
        """See `Seeds`."""
        pairs: dict[int, list[tuple[Array, Array, Array]]] = {}
        for relation, own in groups(relations):
            for number, (forward, backward) in self._excluded[relation].items():
                if forward:
                    pairs.setdefault(number, []).append((samples[own], links.src[own], links.dst[own]))
                if backward:
                    pairs.setdefault(number, []).append((samples[own], links.dst[own], links.src[own]))
        return {number: np.concatenate(each, axis=1) for number, each in pairs.items()}

    def sample_several(self, seeds: LinkSeeds, rng_seeds: Sequence[int]) -> list[Sample]:
        samples = list(map(self.changed, self.around(seeds, rng_seeds)))
        for sample, *own in zip(samples, *(shares(values, len(samples)) for values in seeds)):
            sample.metadata = self._metadata(sample, LinkSeeds(*own))
        return samples

    def _metadata(self, sample: Sample, seeds: LinkSeeds) -> tuple[Any, ...]:
        assert sample.links is not None
        _, src, dst, count = sample.links
        metadata: tuple[Any, ...]
        if self._options.triplets:
            per_link = max(len(dst) // max(count, 1) - 1, 0)
            negatives = dst[count:].reshape(per_link, count).T.copy()  # negative `j * count + i` belongs to link i
            if per_link == 1:
                negatives = negatives[:, 0]
            metadata = seeds.input_id, src[:count], dst[:count], negatives, self.counted(seeds.times), seeds.labels
        else:
            labels = _labels_with(seeds, len(src) - count)
            metadata = seeds.input_id, np.array([src, dst]), labels, self.counted(sample.times)
        if self._numbers is not None:
            labelled = count if self._options.triplets else len(src)
            metadata += (np.resize(self._numbers[_relations_of(seeds)], labelled),)
        return metadata

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        src_type, _, dst_type = key = self._keys[0]
        if not self._options.triplets:
            names = "input_id", "edge_label_index", "edge_label", "edge_label_time", "edge_label_type"
            return {key: dict(zip(names, metadata))}
        input_id, src, positives, negatives, times, *more = metadata
        # The links that a `Data` brings along are removed, since their node numbers are not the batch's.
        fields: Fields = {key: {"input_id": input_id, "edge_label_index": None, "edge_label_time": None}}
        fields[key] |= {name: each for name, each in zip(("edge_label", "edge_label_type"), more) if each is not None}
        fields[src_type] = {"src_index": src}
        fields.setdefault(dst_type, {}).update(dst_pos_index=positives, dst_neg_index=negatives)
        fields[src_type]["seed_time"] = times
        fields[dst_type]["seed_time"] = times
        return fields


def _distinct(nodes: Array) -> tuple[Array, Array]:
    """As `np.unique` with `return_inverse`, which takes several times as long for a few nodes."""
    order = nodes.argsort()
    ascending = nodes.take(order)
    is_new = np.empty(len(nodes), bool)
    is_new[0] = True
    np.not_equal(ascending[1:], ascending[:-1], out=is_new[1:])
    indices = np.empty(len(nodes), np.int64)
    indices[order] = np.add.accumulate(is_new, dtype=np.int64) - 1
    return ascending[is_new], indices


def _relations_of(links: LinkSeeds) -> Array:
    if links.relations is None:
        return np.zeros(len(links.src), np.int64)
    return links.relations


def _labels_with(links: LinkSeeds, negatives: int) -> Array | None:
    """The links' labels, which are 1 unless they are given, and then a 0 for each negative."""
    given = links.labels
    count = len(links.src)
    if not negatives:
        return given
    if given is None:
        labels = np.zeros(count + negatives, np.float32)
        labels[:count] = 1
    else:
        labels = np.zeros((count + negatives, *given.shape[1:]), given.dtype)
        labels[:count] = given
    return labels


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
