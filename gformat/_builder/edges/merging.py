"""Merges parallel edges. The merged edge has the id and data of the first, and a weight by the rule."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gformat._builder.columns.values import cast_floats
from gformat._builder.records.relations import EdgeList
from gformat._runtime.arrays import Array, DType, is_float
from gformat._tasks.chain import Chain, Records, chunked, filled, joined, num_rows, read_all, row_bytes, without_rows
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_RULES = {"sum": np.add, "min": np.minimum, "max": np.maximum}
_WINDOW = 1 << 18  # edges, at most


def merge_parallel(workspace: Workspace, edges: EdgeList, rule: str) -> None:
    """With mirrors, edges go by their record, so that both directions of a pair get the same weight and data."""
    records = edges.records
    keys = ["dst", "src"]
    if edges.mirrored and edges.num_records:
        records["record"] = records["ids"].apply(partial(record_of, edges.num_records))
        keys.append("record")
    elif not edges.in_id_order:
        keys.append("ids")
    records = sort_records(workspace, records, keys)
    records.pop("record", None)
    model = without_rows(records)
    if rule == "sum" and not is_float(records["weights"].dtype):
        model["weights"] = Chain([], np.int64)
    step = min(workspace.rows_per_task(row_bytes(records) + 16), _WINDOW)
    edges.records = joined(model, workspace.run("merge", partial(_fold, rule, step), records))
    edges.in_id_order = False


def count_unweighted(records: Records) -> None:
    """Gives records without weights the weight 1, so that a sum counts them."""
    if "weights" not in records:
        records["weights"] = filled(Chain([], np.float32), num_rows(records), 1)


def record_of(num_records: int, ids: Array) -> Array:
    """The record behind each edge id: a mirror's is that of the edge it mirrors."""
    return ids % num_records


def _fold(rule: str, step: int, records: Records, spill: Spill) -> list[dict[str, Any]]:
    """One pass in order. A window's last weight is carried into the next, so no sum depends on the windows."""
    folding = rule in _RULES and "weights" in records
    windows = chunked(records, step)
    pieces = []
    last_src = last_dst = -1
    carry = None
    for number, chunk in enumerate(windows):
        window = read_all(chunk)
        new_src = np.diff(window["src"], prepend=last_src) != 0
        new_dst = np.diff(window["dst"], prepend=last_dst) != 0
        firsts = new_src | new_dst
        last_src = window["src"][-1]
        last_dst = window["dst"][-1]
        piece = {name: column[firsts] for name, column in window.items()}
        if folding:
            totals = _totals(rule, window["weights"], firsts, carry)
            if number < len(windows) - 1:
                carry = totals[-1:]
                totals = totals[:-1]
            piece["weights"] = _narrow(totals, window["weights"].dtype, rule)
        pieces.append({name: spill(column) for name, column in piece.items()})
    return pieces


def _totals(rule: str, weights: Array, firsts: Array, carry: Array | None) -> Array:
    """The weight of each pair of a window, after that of the pair which was carried into it."""
    weights = weights.astype(_exact(weights, rule))
    totals = weights[firsts]
    pairs = firsts.cumsum() - 1
    if carry is not None:
        totals = np.concatenate([carry, totals])
        pairs += 1
    with np.errstate(all="ignore"):
        _RULES[rule].at(totals, pairs[~firsts], weights[~firsts])
    return totals


def _exact(weights: Array, rule: str) -> Any:
    """A dtype in which the weights cannot wrap, and lose little."""
    if is_float(weights.dtype):
        return np.float64
    if rule != "sum":
        return weights.dtype
    if max(int(weights.max()), -int(weights.min())) < 2**31:
        return np.int64
    return object


def _narrow(totals: Array, dtype: DType, rule: str) -> Array:
    if is_float(dtype):
        return cast_floats(dtype, "the merged weights", totals)
    if rule != "sum":
        return totals.astype(dtype)
    try:
        return totals.astype(np.int64)
    except OverflowError:
        raise InputError("a sum of merged weights does not fit int64; use --weight-dtype float64") from None
