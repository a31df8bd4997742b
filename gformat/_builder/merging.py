"""Merges parallel edges. The merged edge has the id and data of the first, and a weight by the rule."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gformat._arrays import Array, DType, is_float
from gformat._builder.tables import cast_floats
from gformat._tasks.chain import Chain, Records, joined, num_rows, row_bytes, sliced
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError

_RULES = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def merge_parallel(
    workspace: Workspace, records: Records, rule: str, mirrored_records: int | None, in_id_order: bool
) -> Records:
    """With mirrors, edges go by their record, so that both directions of a pair get the same weight and data."""
    keys = ["dst", "src"] if in_id_order else ["dst", "src", "ids"]
    if mirrored_records:
        records["record"] = records["ids"].apply(partial(record_of, mirrored_records))
        keys = ["dst", "src", "record"]
    if rule == "sum" and "weights" not in records:  # then the weight counts the parallel edges
        records["weights"] = records["ids"].apply(np.ones_like, np.float32)
    records = sort_records(workspace, records, keys)
    records.pop("record", None)
    model = dict(records)
    if rule == "sum" and not is_float(records["weights"].dtype):
        model["weights"] = Chain([], np.int64)
    step = min(workspace.rows_per_task(row_bytes(records) + 16), 1 << 18)
    return joined(model, workspace.run("merge", partial(_fold, rule, step), records))


def record_of(num_records: int, ids: Array) -> Array:
    """The record behind each edge id: a mirror's is that of the edge it mirrors."""
    return ids % num_records


def _fold(rule: str, step: int, records: Records, store: Store) -> list[dict[str, Any]]:
    """One pass in order. A window's last weight is carried into the next, so no sum depends on the windows."""
    folding = rule in _RULES and "weights" in records
    pieces, last, carry = [], (-1, -1), None
    for start in range(0, count := num_rows(records), step):
        window = {name: chain.read() for name, chain in sliced(records, start, start + step).items()}
        firsts = (np.diff(window["dst"], prepend=last[0]) != 0) | (np.diff(window["src"], prepend=last[1]) != 0)
        last = window["dst"][-1], window["src"][-1]
        piece = {name: column[firsts] for name, column in window.items()}
        if folding:
            dtype = window["weights"].dtype
            weights = window["weights"].astype(np.float64 if is_float(dtype) else _exact(window["weights"], rule))
            totals = weights[firsts] if carry is None else np.concatenate([carry, weights[firsts]])
            with np.errstate(all="ignore"):
                _RULES[rule].at(totals, (firsts.cumsum() - (carry is None))[~firsts], weights[~firsts])
            if start + step < count:
                totals, carry = totals[:-1], totals[-1:]
            piece["weights"] = _narrow(totals, dtype, rule)
        pieces.append({name: store(column) for name, column in piece.items()})
    return pieces


def _exact(weights: Array, rule: str) -> Any:
    """A dtype in which integer weights cannot wrap."""
    if rule != "sum":
        return weights.dtype
    return np.int64 if max(int(weights.max()), -int(weights.min())) < 2**31 else object


def _narrow(totals: Array, dtype: DType, rule: str) -> Array:
    if is_float(dtype):
        return cast_floats(dtype, "the merged weights", totals)
    try:
        return totals.astype(np.int64 if rule == "sum" else dtype)
    except OverflowError:
        raise InputError("a sum of merged weights does not fit int64; use --weight-dtype float64") from None
