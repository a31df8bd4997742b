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
from gformat.sampling._expansion import Pairs, Seeds, expand
from gformat.sampling._negatives import Negatives
from gformat.sampling._nodes import Change, HopSampler
from gformat.sampling._options import Exclude, LinkOptions
from gformat.sampling._plan import HopPlan
from gformat.sampling._sample import Fields, Sample, SampledLinks


class LinkSeeds(NamedTuple):
    """The given links of one batch, as flat arrays of checked nodes. The sampler adds the random negatives."""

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

    def around(self, links: LinkSeeds, rng_seed: int) -> Sample:
        """The sample, before any changes and without metadata."""
        self.plan.check_times(links.times)
        count = len(links.src)
        relations = _relations_of(links)
        src, dst = self._with_negatives(links, relations, rng_seed)
        owners = np.arange(len(dst)) % max(count, 1)  # negative i is one of link i modulo their number
        types = self._types.take(relations[owners], axis=1)
        sources = count if self._options.triplets else len(src)  # the negatives of a triplet share its source
        endpoints = np.concatenate([src[:sources], dst])
        by_type, indices, order = self._seeds(endpoints, np.concatenate([types[0, :sources], types[1]]))

        seeds = Seeds(by_type, banned=self._banned(links, relations) if self._options.exclude else {})
        link_of_tree = np.concatenate([owners[:sources], owners])[order]
        if links.times is not None:
            seeds = seeds._replace(times=links.times[link_of_tree])
        sample = expand(self.plan, seeds, rng_seed)
        sample.links = SampledLinks(
            types, indices[owners] if self._options.triplets else indices[:sources], indices[sources:], count
        )
        if links.times is not None:
            sample.times = links.times[owners]
        if self.plan.disjoint:  # the trees of a link's endpoints and of its negatives count as its subgraph
            for name, nodes in sample.nodes.items():
                sample.nodes[name] = nodes._replace(subgraphs=link_of_tree[nodes.subgraphs])
        return sample

    def _with_negatives(self, links: LinkSeeds, relations: Array, rng_seed: int) -> Pairs:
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
            checked = np.empty(hard.shape, np.int64)
            for number, own in groups(self._types[1, relations]):
                checked[own] = as_numbers(hard[own], self._node_types[number].num_nodes)
            sources.append(np.resize(links.src, hard.size))
            destinations.append(checked.T.ravel())
        count = math.ceil(self._options.negatives * len(links.src))
        if self._negatives is not None and count:
            random_src, random_dst = self._negatives.draw(links.src, relations, links.times, count, rng_seed)
            sources.append(random_src)
            destinations.append(random_dst)
        return np.concatenate(sources), np.concatenate(destinations)

    def _seeds(self, endpoints: Array, types: Array) -> tuple[dict[str, Array], Array, Array]:
        """The seeds by type, each endpoint's index among those of its type, and the endpoint that starts each tree."""
        by_type = {}
        indices = np.empty(len(endpoints), np.int64)
        order = [np.zeros(0, np.int64)]
        for number, own in sorted(groups(types), key=lambda group: group[0] != types[0]):  # the sources' type first
            name = self._node_types[number].name
            if self.plan.disjoint:
                by_type[name] = endpoints[own]
                indices[own] = np.arange(len(by_type[name]))
                order.append(np.arange(len(endpoints))[own])
            else:
                by_type[name], indices[own] = _distinct(endpoints[own])
        return by_type, indices, np.concatenate(order)

    def _banned(self, links: LinkSeeds, relations: Array) -> dict[int, Pairs]:
        """By route, the pairs between which it must give no edge."""
        pairs: dict[int, list[Pairs]] = {}
        for relation, own in groups(relations):
            for number, (forward, backward) in self._excluded[relation].items():
                if forward:
                    pairs.setdefault(number, []).append((links.src[own], links.dst[own]))
                if backward:
                    pairs.setdefault(number, []).append((links.dst[own], links.src[own]))
        return {number: tuple(np.concatenate(each, axis=1)) for number, each in pairs.items()}

    def sample(self, seeds: LinkSeeds, rng_seed: int) -> Sample:
        sample = self.changed(self.around(seeds, rng_seed))
        assert sample.links is not None
        _, src, dst, count = sample.links
        if self._options.triplets:
            per_link = max(len(dst) // max(count, 1) - 1, 0)
            negatives = dst[count:].reshape(per_link, count).T.copy()  # negative `j * count + i` belongs to link i
            if per_link == 1:
                negatives = negatives[:, 0]
            times = self.counted(seeds.times)
            sample.metadata = seeds.input_id, src[:count], dst[:count], negatives, times, seeds.labels
        else:
            labels = _labels_with(seeds, len(src) - count)
            sample.metadata = seeds.input_id, np.array([src, dst]), labels, self.counted(sample.times)
        if self._numbers is not None:
            labelled = count if self._options.triplets else len(src)
            sample.metadata += (np.resize(self._numbers[_relations_of(seeds)], labelled),)
        return sample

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
