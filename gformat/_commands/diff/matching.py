"""Matches the rows of two tables as multisets. A row has a key, such as two endpoints, and digests of its values.

Rows of equal key and values cancel. Of those that are left under one key, as many as both tables have are *changed*,
and the rest are *removed* or *added*.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from gformat._runtime.arrays import Array
from gformat._tasks.chain import Records, chunked, read_all, row_bytes
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Workspace

KINDS = ("added", "removed", "changed")
SIGN = "sign"  # -1 for a row of the first table, and 1 for one of the second
DIGEST = "digest"  # of all values, as a non-negative int64
COLUMNS = "columns"  # a matrix, with the digest of each column
_MAX_WINDOW = 1 << 20

_Window = dict[str, Array]


@dataclass
class Tally:
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(KINDS, 0))
    examples: dict[str, list[list[int]]] = field(default_factory=lambda: {kind: [] for kind in KINDS})  # their keys
    changed_columns: set[int] = field(default_factory=set)


def match(workspace: Workspace, records: Records, keys: Sequence[str], num_examples: int) -> Tally:
    """`records` has the rows of both tables. It is emptied."""
    step = min(workspace.rows_per_task(4 * (row_bytes(records) + 16)), _MAX_WINDOW)
    ordered = sort_records(workspace, records, [*keys, DIGEST])
    windows = (_signed(read_all(chunk)) for chunk in chunked(ordered, step))
    unmatched = map(_unmatched, _summed(windows, [*keys, DIGEST]))
    tally = Tally()
    for by_key in _summed(unmatched, keys):
        _count(tally, by_key, keys, num_examples)
    return tally


def _signed(rows: _Window) -> _Window:
    """So that sums over equal rows of the two tables are 0."""
    signs = rows[SIGN].astype(np.int64)
    return rows | {SIGN: signs, COLUMNS: rows[COLUMNS] * signs.view(np.uint64)[:, np.newaxis]}


def _unmatched(distinct_rows: _Window) -> _Window:
    is_left = distinct_rows[SIGN] != 0
    left = {name: column[is_left] for name, column in distinct_rows.items() if name != DIGEST}
    surplus = left.pop(SIGN)
    return left | {"only_first": np.maximum(-surplus, 0), "only_second": np.maximum(surplus, 0)}


def _summed(windows: Iterable[_Window], keys: Sequence[str]) -> Iterator[_Window]:
    """One row for each run of equal keys, with the sums of the other columns. A run may span windows."""
    open_run: _Window = {}
    for window in windows:
        if open_run:
            window = {name: np.concatenate([open_run[name], column]) for name, column in window.items()}
        count = len(window[keys[0]])
        if not count:
            continue
        starts_run = np.zeros(count, bool)
        starts_run[0] = True
        for key in keys:
            starts_run[1:] |= window[key][1:] != window[key][:-1]
        starts = np.flatnonzero(starts_run)
        runs = {key: window[key][starts] for key in keys}
        runs |= {name: np.add.reduceat(column, starts) for name, column in window.items() if name not in keys}
        open_run = {name: column[-1:] for name, column in runs.items()}
        yield {name: column[:-1] for name, column in runs.items()}
    if open_run:
        yield open_run


def _count(tally: Tally, by_key: _Window, keys: Sequence[str], num_examples: int) -> None:
    changed = np.minimum(by_key["only_first"], by_key["only_second"])
    counts = {"added": by_key["only_second"] - changed, "removed": by_key["only_first"] - changed, "changed": changed}
    for kind, per_key in counts.items():
        tally.counts[kind] += int(per_key.sum())
        room = num_examples - len(tally.examples[kind])
        shown = np.flatnonzero(per_key)[:room]
        tally.examples[kind] += np.stack([by_key[key][shown] for key in keys], axis=1).tolist()
    # Where rows of a key were also added or removed, the sums do not tell which column changed.
    only_changed = by_key["only_first"] == by_key["only_second"]
    tally.changed_columns.update(np.flatnonzero(by_key[COLUMNS][only_changed].any(axis=0)).tolist())
