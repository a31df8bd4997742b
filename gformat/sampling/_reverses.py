"""What is hidden in a relation must be hidden in its reverse too, or it leaks."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Sequence

from gformat._rows.reverses import opposites_of, reverses_of
from gformat._store.memory import MemoryParts
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._routes import Route

_log = logging.getLogger("gformat")


def leaking_links(store: Store, key: RelationKey, among: Collection[RelationKey]) -> list[RelationKey]:
    """The relations through which a batch could see its own links, which `exclude=True` covers."""
    src, _, dst = store.relation(key).key
    opposites = opposites_of(key, among)
    is_alone = not any(other[::2] == (src, dst) and other != key for other in among)
    found = reverses_of(store, key, among, probe=True)
    if not found and src != dst and len(opposites) == 1 and is_alone:
        return opposites
    if opposites and not found and src != dst:  # within one type, every other relation is an opposite
        _log.warning(
            "exclude found no reverse of %s, so the links stay in the %d other relations from %r to %r, "
            "such as %s; to choose, give exclude a list of relations, which starts with that of the links",
            key,
            len(opposites),
            dst,
            src,
            opposites[0],
        )
    return found


def check_masks_and_times(store: Store, routes: Sequence[Route]) -> None:
    """Refuses a reverse that lacks its relation's mask or times. For a `Data`, which PyG takes so, times only warn."""
    masked = [route for route in routes if "mask" in route.columns]
    unmasked = [route for route in routes if route.is_followed and "mask" not in route.columns]
    for key, reverse in _pairs(store, masked, unmasked):
        raise UsageError(
            f"{reverse} is the reverse of {key}, but lacks its edge_mask, so masked edges would leak through it; "
            "store the mask there too, or give that relation fanouts of 0"
        )
    timed = [route for route in routes if route.edge_scale is not None]
    timeless = [route for route in routes if route.is_followed and route.edge_scale is None]
    for key, reverse in _pairs(store, timed, timeless):
        leak = f"{reverse} is the reverse of {key}, but has no times, so later edges leak through it"
        if not isinstance(store.parts, MemoryParts):
            raise UsageError(f"{leak}; store the times there too, or give that relation fanouts of 0")
        _log.warning("%s", leak)


def _pairs(store: Store, having: list[Route], lacking: list[Route]) -> Iterator[tuple[RelationKey, RelationKey]]:
    """Each relation of `having` with each of `lacking` that is its reverse: by header or name, or of its size."""
    keys = {route.relation.key for route in lacking}
    by_size: dict[int, list[RelationKey]] = {}
    for route in lacking:
        by_size.setdefault(route.relation.num_edges, []).append(route.relation.key)
    for route in having:
        key = route.relation.key
        named = [other for other in reverses_of(store, key, keys, probe=False) if other[1] != key[1]]
        for reverse in named or reverses_of(store, key, by_size.get(route.relation.num_edges, []), probe=True):
            yield key, reverse
