"""Finds nodes by their original ids, by bisection in the file."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from gformat._rows.lookups import look_up
from gformat._runtime.arrays import Array, partition_of, starts_of
from gformat._store.ids import IdStore, compare, parse_decimals
from gformat._store.retired import is_among
from gformat._store.strings import DECIMAL, Strings
from gformat.errors import UsageError


def find_nodes(ids: IdStore, given: Array) -> tuple[Array, Array]:
    """The node of each of a flat list of ids, and whether it was found. Raises where it may lie in an absent part."""
    wanted, possible = _in_stored_form(ids, given)
    if ids.kind == "kept":
        return wanted, possible & (wanted >= 0) & (wanted < ids.num_nodes) & ~is_among(ids.retired, wanted)
    nodes, found = _search(ids, wanted)
    found &= possible
    if not found.all():
        ids.parts.require_all(np.flatnonzero(np.diff(ids.bounds)))
    return nodes, found


def _in_stored_form(ids: IdStore, given: Array) -> tuple[Any, Array]:
    """A caller's ids in the form of `IdStore.comparable`, and whether each can be an id of this kind at all."""
    if len(given) and given.dtype.kind not in "iuUSOT":
        raise UsageError(f"ids must be integers or text, but have the dtype {given.dtype}")
    possible = np.ones(len(given), bool)
    if ids.kind == "text":
        return Strings.from_objects(given).to_arrow(), possible
    if given.dtype.kind not in "iu":
        integers = np.frompyfunc(_integer, 1, 1)(given)
        possible = np.not_equal(integers, np.array(None))
        given = np.where(possible, integers, 0)
    if ids.kind == "decimal":
        return given.astype(object), possible
    limits = np.iinfo(np.int64)
    if ids.kind == "integer":
        limits = np.iinfo(ids.values.dtype)
    possible &= _within(given, limits)
    return np.where(possible, given, given.dtype.type(0)).astype(limits.dtype), possible


def _within(integers: Array, limits: np.iinfo[Any]) -> Array:
    """Whether each fits int64 or uint64. NumPy 1 would compare 64-bit integers of mixed sign as floats."""
    if integers.dtype.kind == "i":
        return integers >= limits.min
    if integers.dtype.kind == "u":
        return integers <= np.uint64(limits.max)
    return (integers >= limits.min) & (integers <= limits.max)


def _integer(value: Any) -> int | None:
    """None for text that is no integer."""
    if isinstance(value, (int, np.integer)) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        raise UsageError(f"ids must be integers or text, but one is {value!r}")
    if not re.fullmatch(DECIMAL, value):
        return None
    return parse_decimals(np.array([value], object))[0]


def _search(ids: IdStore, wanted: Any) -> tuple[Array, Array]:
    """One bisection for all ids at once. A rank counts the nodes that can be searched, in the order of their ids."""
    counts = np.diff(ids.bounds)
    if ids.order is None:  # each partition is then in order by itself, so those at hand can be searched alone
        counts = np.where(ids.parts.present, counts, 0)
    first_ranks = starts_of(counts)
    ranks = np.zeros(len(wanted), np.int64)
    size = int(first_ranks[-1]) - len(ids.retired)  # the order lists those last
    if not size:
        return ranks, np.zeros(len(wanted), bool)
    while size > 1:
        half = size // 2
        middles = ids.comparable(_nodes_of_ranks(ids, first_ranks, ranks + half), look_up)
        ranks += half * compare("less_equal", middles, wanted)
        size -= half
    nodes = _nodes_of_ranks(ids, first_ranks, ranks)
    return nodes, compare("equal", ids.comparable(nodes, look_up), wanted)


def _nodes_of_ranks(ids: IdStore, first_ranks: Array, ranks: Array) -> Array:
    if ids.order is not None:
        nodes = look_up(ids.order, ranks)
        if len(nodes) and not 0 <= nodes.min() <= nodes.max() < ids.num_nodes:
            raise ids.damaged("I9", "the order of the ids lists something that is not a node")
        return nodes
    if first_ranks[-1] == ids.num_nodes:
        return ranks
    skipped = ids.bounds - first_ranks
    return ranks + skipped[partition_of(first_ranks, ranks)]
