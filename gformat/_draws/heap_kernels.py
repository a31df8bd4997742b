"""Keeps the k smallest of some entries, in a binary heap with the largest on top.

The heap is an int64 array with a row for each entry. Entries compare by their key, and then by their tie-breaker.
"""

from __future__ import annotations

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline

KEY, TIE, PICK = range(3)  # the columns


@inline
def _is_below(key: int, tie: int, other_key: int, other_tie: int) -> bool:
    return key < other_key or (key == other_key and tie < other_tie)


@inline
def _put(heap: Array, at: int, key: int, tie: int, pick: int) -> None:
    heap[at, KEY] = key
    heap[at, TIE] = tie
    heap[at, PICK] = pick


@inline
def _replace_top(heap: Array, size: int, key: int, tie: int, pick: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _is_below(
            heap[child, KEY], heap[child, TIE], heap[child + 1, KEY], heap[child + 1, TIE]
        ):
            child += 1
        if not _is_below(key, tie, heap[child, KEY], heap[child, TIE]):
            break
        _put(heap, at, heap[child, KEY], heap[child, TIE], heap[child, PICK])
        at = child
    _put(heap, at, key, tie, pick)


@inline
def offer(heap: Array, size: int, k: int, key: int, tie: int, pick: int) -> int:
    """Adds an entry if it is among the k smallest so far. Returns the heap's new size."""
    if size == k:
        if size and _is_below(key, tie, heap[0, KEY], heap[0, TIE]):
            _replace_top(heap, size, key, tie, pick)
        return size
    at = size
    while at:
        parent = (at - 1) >> 1
        if not _is_below(heap[parent, KEY], heap[parent, TIE], key, tie):
            break
        _put(heap, at, heap[parent, KEY], heap[parent, TIE], heap[parent, PICK])
        at = parent
    _put(heap, at, key, tie, pick)
    return size + 1


@inline
def pop(heap: Array, size: int) -> int:
    """Takes out the largest entry, and returns its pick."""
    pick = heap[0, PICK]
    last = size - 1
    _replace_top(heap, last, heap[last, KEY], heap[last, TIE], heap[last, PICK])
    return pick
