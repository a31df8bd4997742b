"""An adjacency matrix in an array: an entry that is neither zero nor NaN is the edge from its row to its column."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, Reading, matrix_input
from gformat._formats.numpy.arrays import Column
from gformat._formats.options import ReadOptions
from gformat._formats.types.values import cast_weights
from gformat.errors import InputError

_BYTES_PER_ENTRY = 32


def read_dense(name: str, matrix: Column, options: ReadOptions) -> GraphInput:
    options.refuse_columns(name, "a matrix")
    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a matrix of numbers, but has {matrix.dtype} of the shape {matrix.shape}")
    height, width = matrix.shape
    source = EdgeSource(
        name=name,
        pieces=[partial(_batches, name, matrix, options)],
        files=getattr(matrix, "files", ()),
        local_only=isinstance(matrix, np.ndarray),
        reading=Reading(f"a matrix of {width} columns"),
    )
    return matrix_input(source, height, width, options.bipartite)


def _batches(name: str, matrix: Column, options: ReadOptions, size: int) -> Iterator[EdgeBatch]:
    height, width = matrix.shape
    step = max(size // (_BYTES_PER_ENTRY * max(width, 1)), 1)
    for start in range(0, max(height, 1), step):
        window = np.asarray(matrix[start : start + step])
        rows, columns = np.nonzero((window != 0) & ~np.isnan(window))
        weights = None
        if options.weight != "none":
            weights = cast_weights(window[rows, columns], options.weight_dtype, name)
        yield EdgeBatch(rows + start, columns, weights)
