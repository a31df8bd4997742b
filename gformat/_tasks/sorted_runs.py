"""Merges a few sorted records into many. The many are read once for their keys, and never sorted or stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Records, num_rows, sliced
from gformat._tasks.journal import task_result
from gformat._tasks.ordering import runs_of
from gformat._tasks.splicing import insert_rows
from gformat._tasks.workspace import Spill, Workspace

_WINDOW = 1 << 20  # rows of either side, at most
_BYTES_PER_ROW = 16
_TASKS_PER_WORKER = 4


@task_result
@dataclass(frozen=True)
class MergedWindow:
    positions: Any  # of its new rows, in the result
    values: Any  # the distinct first keys
    ends: Any  # where the rows of each end, in the result


class _Runs(NamedTuple):
    values: Array  # distinct and ascending
    ends: Array


def merge_sorted(workspace: Workspace, old: Records, new: Records, keys: Sequence[str]) -> Records:
    """What `sort_records` with `runs` gives for the old records followed by the new, if both are sorted by the keys."""
    step = min(workspace.rows_per_task(_BYTES_PER_ROW * len(keys)), _WINDOW)
    sides = ({key: old[key] for key in keys}, {key: new[key] for key in keys})
    shares = workspace.run("plan", partial(_share_out, step, _TASKS_PER_WORKER * workspace.workers), sides)
    work = [(range(*share["old"]), range(*share["new"])) for share in shares]
    results = workspace.map("merge", partial(_merge_share, step, *sides), work)
    windows = [window for result in results for window in result]

    first, *_ = keys
    positions = Chain((window.positions for window in windows), np.int64)
    merged = insert_rows(workspace, {name: old[name] for name in old if name != first}, positions, new)
    merged[first] = old[first].like(window.values for window in windows)
    merged["ends"] = Chain((window.ends for window in windows), np.int64)
    return merged


def _share_out(step: int, num_tasks: int, sides: tuple[Records, Records], spill: Spill) -> list[dict[str, list[int]]]:
    """Cuts both sides at the same keys."""
    old, new = sides
    share = max(step, num_rows(old) // num_tasks + 1)
    old_cuts = [0, *range(share, num_rows(old), share), num_rows(old)]
    new_cuts = [0, *(_count_below(new, _key_at(old, cut)) for cut in old_cuts[1:-1]), num_rows(new)]
    new_cuts = np.maximum.accumulate(new_cuts).tolist()  # even if a damaged file is not in the order that it claims
    return [{"old": old_cuts[task : task + 2], "new": new_cuts[task : task + 2]} for task in range(len(old_cuts) - 1)]


def _key_at(records: Records, row: int) -> tuple[int, ...]:
    return tuple(column.item(row) for column in records.values())


def _count_below(records: Records, key: tuple[int, ...]) -> int:
    low = 0
    high = num_rows(records)
    while low < high:
        middle = (low + high) // 2
        if _key_at(records, middle) < key:
            low = middle + 1
        else:
            high = middle
    return low


def _merge_share(step: int, old: Records, new: Records, share: tuple[range, range], spill: Spill) -> list[MergedWindow]:
    """Takes a window of each side at a time, and settles all that no later window can come before."""
    old_rows, new_rows = share
    first, *_ = old
    windows = []
    while old_rows or new_rows:
        old_keys = sliced(old, old_rows.start, old_rows[:step].stop)
        old_runs = _Runs(*old_keys[first].runs())
        new_first = new[first][new_rows.start : new_rows[:step].stop].read()
        more_old = len(old_rows) > step
        if more_old:
            new_first = new_first[: new_first.searchsorted(old_runs.values[-1], "right")]
        new_keys = sliced(new, new_rows.start, new_rows.start + len(new_first))
        ranks = _ranks(old_runs, new_first, old_keys, new_keys)
        if more_old:
            ranks = ranks[: ranks.searchsorted(step)]
        settled = num_rows(old_keys)
        if len(ranks) == step:  # then the next new row may come before the rest of this window
            settled = int(ranks[-1])
            old_runs = _Runs(*old_keys[first][:settled].runs())
        start = old_rows.start + new_rows.start
        runs = _joined_runs(old_runs, _Runs(*runs_of(new_first[: len(ranks)])))
        positions = start + ranks + np.arange(len(ranks))
        windows.append(MergedWindow(spill(positions), spill(runs.values), spill(start + runs.ends)))
        old_rows = old_rows[settled:]
        new_rows = new_rows[len(ranks) :]
    return windows


def _ranks(old_runs: _Runs, new_first: Array, old: Records, new: Records) -> Array:
    """For each new row, how many old rows are not above it. A later key is read only if the earlier ones tie."""
    starts = np.append(0, old_runs.ends)
    low = starts[old_runs.values.searchsorted(new_first, "left")]
    high = starts[old_runs.values.searchsorted(new_first, "right")]
    _, *later_keys = old
    for key in later_keys:
        tied = np.flatnonzero(low < high)
        if not len(tied):
            break
        values = old[key].read()
        wanted = new[key].read()[tied]
        high[tied] = _search(values, wanted, low[tied], high[tied], np.less_equal)
        if key != later_keys[-1]:
            low[tied] = _search(values, wanted, low[tied], high[tied], np.less)
    return np.maximum.accumulate(high)  # they ascend already, unless a damaged file is out of order


def _search(values: Array, wanted: Array, starts: Array, stops: Array, is_before: np.ufunc) -> Array:
    """One binary search for each wanted value, within its own range of `values`."""
    found = starts.copy()
    for bit in reversed(range(int((stops - starts).max(initial=0)).bit_length())):
        tried = found + (1 << bit)
        passed = (tried <= stops) & is_before(values.take(tried - 1, mode="clip"), wanted)
        np.copyto(found, tried, where=passed)
    return found


def _joined_runs(old: _Runs, new: _Runs) -> _Runs:
    positions = old.values.searchsorted(new.values)
    is_added = np.append(old.values, -1)[positions] != new.values
    values = np.insert(old.values, positions[is_added], new.values[is_added])
    sizes = np.insert(np.diff(old.ends, prepend=0), positions[is_added], 0)
    added_before = is_added.cumsum() - is_added
    sizes[positions + added_before] += np.diff(new.ends, prepend=0)
    return _Runs(values, sizes.cumsum())
