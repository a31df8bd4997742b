"""Finds the relations that hold another's edges reversed. What is hidden in one and not in its reverse leaks."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from gformat._rows.rows import edges_at, has_edges
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._routes import Route

_log = logging.getLogger("gformat")
_PROBES = 64  # edges that are looked up in a relation that may be a reverse


def reverses_of(store: Store, key: RelationKey, among: Collection[RelationKey], probe: bool) -> list[RelationKey]:
    """Those of some relations that are reverses of one, which the graph need not have.

    The header may name it, and names a symmetric relation itself. Where it is silent, they are known by their names:
    `rev_NAME`, which PyG gives, or the same name. With `probe`, so is any that holds most of some edges reversed.
    """
    declared = store.declared_reverse(store.relations[key]) if key in store.relations else None
    if declared is not None:
        return [declared.key] if declared.key in among else []
    src, name, dst = key
    names = dict.fromkeys((f"rev_{name}", name.removeprefix("rev_"), name))
    found = [other for other in ((dst, each, src) for each in names) if other != key and other in among]
    if not probe:
        return found
    others = [store.relations[other] for other in opposites_of(key, among) if other not in found]
    return found + [other.key for other in _holding_reversed(store.relation(key), others)]


def opposites_of(key: RelationKey, among: Collection[RelationKey]) -> list[RelationKey]:
    """The other relations that run the opposite way between the same node types."""
    src, _, dst = key
    return [other for other in among if other[::2] == (dst, src) and other != key]


def _holding_reversed(relation: RelationStore, others: list[RelationStore]) -> list[RelationStore]:
    """Those that have the reverse of most of the relation's edges. Without all partitions, those with as many edges."""
    if relation.src is relation.dst:  # a knowledge graph has thousands of these, and an inverse is of about this size
        others = [other for other in others if relation.num_edges / 2 <= other.num_edges <= 2 * relation.num_edges]
    if not others or not relation.num_edges:
        return []
    if not relation.parts.present.all():
        return [other for other in others if other.num_edges == relation.num_edges]
    positions = np.unique(np.linspace(0, relation.num_edges - 1, _PROBES).astype(np.int64))
    src, dst = edges_at(relation.primary, positions)
    return [other for other in others if has_edges(other, dst, src).mean() > 0.5]


def leaking_links(store: Store, key: RelationKey, among: Collection[RelationKey]) -> list[RelationKey]:
    """The relations through which a batch could see its own links, which `exclude=True` covers."""
    src, _, dst = store.relation(key).key
    opposites = opposites_of(key, among)
    is_alone = not any(other[::2] == (src, dst) and other != key for other in among)
    found = reverses_of(store, key, among, probe=True)
    if not found and src != dst and len(opposites) == 1 and is_alone:
        return opposites
    if opposites and not found:
        _log.warning(
            "exclude=True found no reverse of %s, so the links stay in the %d other relations from %r to %r, "
            "such as %s; to choose, give exclude a list of relations, which starts with that of the links",
            key,
            len(opposites),
            dst,
            src,
            opposites[0],
        )
    return found


def check_masks_and_times(store: Store, routes: Sequence[Route]) -> None:
    """Refuses a reverse that lacks its relation's mask, and warns of one that has no times."""
    masked = [route for route in routes if "mask" in route.columns]
    unmasked = [route for route in routes if route.is_followed and "mask" not in route.columns]
    for key, reverse in _pairs(store, masked, unmasked):
        raise UsageError(
            f"{reverse} is the reverse of {key}, but lacks its edge_mask, so masked edges would leak through it; "
            "store the mask there too, or give that relation fanouts of 0"
        )
    timed = [route for route in routes if route.edge_scale is not None]
    timeless = [route for route in routes if route.is_followed and route.ranking_scale is None]
    for key, reverse in _pairs(store, timed, timeless):
        _log.warning("%s is the reverse of %s, but has no times, so later edges leak through it", reverse, key)


def _pairs(store: Store, having: list[Route], lacking: list[Route]) -> Iterator[tuple[RelationKey, RelationKey]]:
    """Each relation of `having` with each of `lacking` that is its reverse, and of the same size."""
    by_size: dict[int, list[RelationKey]] = {}
    for route in lacking:
        by_size.setdefault(route.relation.num_edges, []).append(route.relation.key)
    for route in having:
        key = route.relation.key
        for reverse in reverses_of(store, key, by_size.get(route.relation.num_edges, []), probe=True):
            yield key, reverse
