"""Finds the relations that hold another's edges reversed."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store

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
    from gformat._rows.rows import edges_at, has_edges  # it loads Numba, which `hold_out` mostly does without

    positions = np.unique(np.linspace(0, relation.num_edges - 1, _PROBES).astype(np.int64))
    src, dst = edges_at(relation.primary, positions)
    return [other for other in others if has_edges(other, dst, src).mean() > 0.5]
