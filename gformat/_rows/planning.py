"""Tells the store's plan which columns are read by row, and asks it how."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Iterable

import numpy as np

from gformat._container.stored_array import StoredArray
from gformat._store.columns import StoredColumn
from gformat._store.parts import Parts, expect_workers
from gformat._store.plan import Choice, Use

# What torchrun, Open MPI and Slurm call the number of ranks on this host.
_LOCAL_RANKS = ("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_NTASKS_PER_NODE")
_SMALL_COLUMN = 1 << 16  # bytes. There may be thousands of those, so each is left to its first read to verify.
_WARM_FROM = 1 << 20  # a smaller array is read by its first few faults


def plan_reads(columns: Iterable[StoredColumn | None], workers: int = 0, ranks: int = 1) -> None:
    """Plans for columns of one graph together, ahead of reading them. Any other column is planned at its first read.

    workers: the processes that will read in place of this one.
    ranks: the ranks on this host that do the same, unless their launcher tells their number.
    """
    listed = _pieces(columns)
    if listed:
        uses: dict[Hashable, Use] = {column.key: _use(column) for column in listed}
        listed[0].parts.plan.add(uses, workers, local_ranks() or ranks)
        listed[0].parts.background.has_workers |= workers > 0


def _pieces(columns: Iterable[StoredColumn | None]) -> list[StoredColumn]:
    return [piece for column in columns if column is not None for piece in column.pieces]


def is_mapped(column: StoredColumn) -> bool:
    """Whether the plan has a column used in place. A quantized one never is, though its codes may be."""
    if column.stored is not column:
        return False
    mapped = column.parts.plan.mapped
    if column.key not in mapped:
        answer = all(choice_of(piece).mapped for piece in column.pieces)
        mapped = column.parts.plan.mapped  # asking may have changed the plan
        mapped[column.key] = answer
    return mapped[column.key]


def choice_of(column: StoredColumn) -> Choice:
    """What the plan has chosen for the bytes of a column. One that it does not know yet is added."""
    choice = column.parts.plan.choice(column.stored.key)
    if choice is None:
        plan_reads([column])
        return choice_of(column)
    return choice


def announce(parts: Parts) -> None:
    """Says what the plan chose, unless it has been said."""
    if parts.plan.announced:
        return
    advice = ""
    first = parts.containers[0]
    if first.source.remote or first.header.segments["codec"].any():
        advice = f"a raw local copy is faster: gformat convert {first.name} raw.gf"
    parts.plan.announce(advice)


def watch(column: StoredColumn) -> None:
    """Has a column that is not mapped verified, and raises whatever that has found so far."""
    background = column.parts.background
    if column.key not in background.watched:
        background.watch(column.key, column.arrays().values())
    background.raise_fault()


def warm(columns: Iterable[StoredColumn | None]) -> None:
    """Readies some columns for a pass over them, before any worker starts.

    Verifying the mapped ones reads them in order, which is far faster than fault by fault. Where they are not to be
    verified, the system is asked to read them.
    """
    expect_workers()
    unread = []
    for column in _pieces(columns):
        if not is_mapped(column):
            watch(column)
            continue
        if len(column) * column.row_bytes < _SMALL_COLUMN:
            continue
        for array in column.arrays().values():
            array.verify()
            if not array.container.verifies and array.num_bytes >= _WARM_FROM:
                unread.append(array)
    if unread:
        threading.Thread(target=_prefetch, args=(unread,), name="gformat-warm", daemon=True).start()


def _prefetch(arrays: list[StoredArray]) -> None:
    for array in arrays:
        array.warm()


def _use(column: StoredColumn) -> Use:
    rows = len(column)
    if column.header.tag or not column.parts.has_all_partitions:
        rows = int(np.diff(column.starts)[column.available].sum())
    label = column.key.role
    if column.key.is_data:
        label = repr(column.name)
    return Use(
        label,
        size=rows * column.row_bytes,
        is_topology=not column.key.is_data,
        mappable=column.mappable,
        is_node_data=column.key.is_node_data,
    )


def local_ranks() -> int | None:
    for name in _LOCAL_RANKS:
        count = os.environ.get(name, "")
        if count.isdecimal():
            return max(int(count), 1)
    return None
