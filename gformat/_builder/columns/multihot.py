"""Matrices with a column for each category, and a 1 where a row has it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from gformat._formats.model import Items, Meaning
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Lazy
from gformat._tasks.runs import read_runs
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

MAX_WIDTH = 1 << 14


def multihot_column(workspace: Workspace, runs: Chain, items: Items, what: str) -> tuple[Chain, Meaning]:
    """From lists of categories, or of integers, where i stands for column i."""
    names = tuple(workspace.run("categories", partial(_names, what), items))
    rows = Lazy(runs, partial(_marked_rows, items.values, len(names)))
    return Chain([rows], np.float32, (len(names),)), Meaning(multihot=names)


def _names(what: str, items: Items, spill: Spill) -> list[str]:
    values = items.values
    categories = items.meaning.categories
    width = 0
    for window in values.windows():
        if values.dtype.kind not in "iu" or values.row_shape or (categories is None and window.min() < 0):
            raise InputError(f"{what} cannot be multihot, which takes texts or whole numbers from 0")
        width = max(width, int(window.max()) + 1)
    if width > MAX_WIDTH:
        raise InputError(
            f"{what} would have {width} columns as multihot, above the limit of {MAX_WIDTH}; "
            "--column-type NAME=list has no such limit"
        )
    if categories is None:
        return list(map(str, range(width)))
    return categories.read().tobytes().decode().split("\0")[:width]


def _marked_rows(codes: Chain, width: int, runs: Array) -> Array:
    lists = read_runs(codes, runs)
    rows = np.repeat(np.arange(len(lists)), lists.sizes)
    is_known = lists.data >= 0
    matrix = np.zeros((len(lists), width), np.float32)
    matrix[rows[is_known], lists.data[is_known].astype(np.int64)] = 1
    return matrix


def used_names(names: Sequence[str], matrices: Sequence[Chain], spill: Spill) -> list[str]:
    """A column that no row has stays. Its name becomes a zero byte and its number, which no category is."""
    used = np.array([name == str(number) for number, name in enumerate(names)], bool)
    for matrix in matrices:
        for window in matrix.windows():
            used |= window.any(axis=0)
    return [name if used[number] else f"\0{number}" for number, name in enumerate(names)]


def with_columns(matrix: Chain, own: Sequence[str], names: Sequence[str]) -> Chain:
    """A matrix whose columns have the names `own`, with zeros for the other `names`."""
    if list(own) == list(names):
        return matrix
    numbers = {name: number for number, name in enumerate(names)}
    spread = partial(_spread, [numbers[name] for name in own], len(names))
    return Chain([Lazy(matrix, spread)], matrix.dtype, (len(names),))


def _spread(columns: list[int], width: int, rows: Array) -> Array:
    matrix = np.zeros((len(rows), width), rows.dtype)
    matrix[:, columns] = rows
    return matrix
