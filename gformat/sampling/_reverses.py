"""Finds the relations that hold another's edges reversed. What is hidden in one and not in its reverse leaks."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from gformat._rows.rows import edges_at, has_edges
from gformat._store.relations import RelationKey, RelationStore
from gformat.errors import UsageError
from gformat.sampling._routes import Route

_log = logging.getLogger("gformat")
_PROBES = 64  # edges that are looked up in a relation that may be a reverse


def end_types(key: RelationKey) -> tuple[str, str]:
    src, _, dst = key
    return src, dst


class Reverses:
    """Among the relations that are sampled."""

    def __init__(self, routes: Mapping[RelationKey, Route]) -> None:
        self._routes = routes
        self._found: dict[RelationKey, list[RelationKey]] = {}

    def named(self, key: RelationKey) -> list[RelationKey]:
        """Those with the name that `--undirected` gives, or with the same name."""
        src, name, dst = key
        others = [(dst, other, src) for other in (name, f"rev_{name}", name.removeprefix("rev_"))]
        return [other for other in dict.fromkeys(others) if other != key and other in self._routes]

    def of(self, relation: RelationStore) -> list[RelationKey]:
        """Under any name. It warns once where some relations run the other way, and none of them is one."""
        if relation.key not in self._found:
            self._found[relation.key] = self._search(relation)
        return self._found[relation.key]

    def _search(self, relation: RelationStore) -> list[RelationKey]:
        src, _, dst = relation.key
        named = self.named(relation.key)
        opposite = [key for key in self._routes if end_types(key) == (dst, src) and key != relation.key]
        parallel = [key for key in self._routes if end_types(key) == (src, dst) and key != relation.key]
        if src != dst and len(opposite) == 1 and not parallel:
            return opposite
        others = [self._routes[key].relation for key in opposite if key not in named]
        if src == dst:  # a knowledge graph has thousands of these, and an inverse is of about the same size
            others = [other for other in others if relation.num_edges / 2 <= other.num_edges <= 2 * relation.num_edges]
        found = named + [other.key for other in _holding_reversed(relation, others)]
        if opposite and not found:
            _log.warning(
                "exclude=True found no reverse of %s, so the links stay in the %d other relations from %r to %r, "
                "such as %s; to choose, give exclude a list of relations, which starts with that of the links",
                relation.key,
                len(opposite),
                dst,
                src,
                opposite[0],
            )
        return found

    def check_masks_and_times(self) -> None:
        """Refuses a reverse that lacks its relation's mask, and warns of one that has no times."""
        routes = self._routes.values()
        masked = [route for route in routes if route.mask is not None]
        for route, reverse in self._pairs(masked, [route for route in routes if route.mask is None]):
            raise UsageError(
                f"{reverse} is the reverse of {route}, but lacks its edge_mask, so masked edges would leak through it; "
                "store the mask there too, or leave that relation out of the fanouts"
            )
        timed = [route for route in routes if route.times is not None]
        timeless = [route for route in routes if route.times is None and route.neighbor_times is None]
        for route, reverse in self._pairs(timed, timeless):
            _log.warning("%s is the reverse of %s, but has no times, so later edges leak through it", reverse, route)

    def _pairs(self, having: list[Route], lacking: list[Route]) -> Iterator[tuple[RelationKey, RelationKey]]:
        """Each relation of `having` with each of `lacking` that is its reverse, and of the same size."""
        if not having or not lacking:
            return
        by_shape: dict[tuple[str, str, int], list[RelationStore]] = {}
        for route in lacking:
            relation = route.relation
            by_shape.setdefault((relation.src.name, relation.dst.name, relation.num_edges), []).append(relation)
        for route in having:
            relation = route.relation
            others = by_shape.get((relation.dst.name, relation.src.name, relation.num_edges), [])
            for other in _holding_reversed(relation, others):
                yield relation.key, other.key


def _holding_reversed(relation: RelationStore, others: Iterable[RelationStore]) -> list[RelationStore]:
    """Those that have the reverse of most of the relation's edges. Without all partitions, those with as many edges."""
    others = list(others)
    if not others or not relation.num_edges:
        return []
    if not relation.parts.present.all():
        return [other for other in others if other.num_edges == relation.num_edges]
    positions = np.unique(np.linspace(0, relation.num_edges - 1, _PROBES).astype(np.int64))
    src, dst = edges_at(relation.primary, positions)
    return [other for other in others if has_edges(other, dst, src).mean() > 0.5]
