"""SciPy's sparse matrices, in memory or as the arrays of a `.npz` file. Entry (i, j) is the edge from i to j."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._arguments import import_extra
from gformat._arrays import DType
from gformat._formats.model import MAX_DECLARED_NODES, EdgeBatch, GraphInput, matrix_input
from gformat._formats.numpy.arrays import Column, cast_weights, edge_source
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Stream
from gformat.errors import InputError


def from_scipy(matrix: Any, options: ReadOptions) -> GraphInput:
    if matrix.format not in ("coo", "csr", "csc"):
        padded, matrix = matrix.format == "bsr", matrix.tocoo(copy=True)
        if padded:
            matrix.eliminate_zeros()  # they only fill the blocks
    keys = ("row", "col", "data") if matrix.format == "coo" else ("indptr", "indices", "data")
    return _read("the matrix", matrix.format, matrix.shape, {key: getattr(matrix, key) for key in keys}, options)


def read_sparse_npz(stream: Stream, arrays: Mapping[str, Any], options: ReadOptions) -> GraphInput:
    name = stream.name
    kind = np.asarray(arrays["format"]).ravel().astype(str).tolist()[:1]
    shape = np.asarray(arrays["shape"]).ravel()[:3].tolist()
    arrays = dict(arrays)
    if "coords" in arrays and arrays["coords"].shape[:-1] == (2,):
        arrays["row"], arrays["col"] = arrays["coords"].select(0, 0), arrays["coords"].select(0, 1)
    if kind in (["bsr"], ["dia"]):  # SciPy expands these, in memory
        sparse = import_extra("scipy.sparse", "scipy")
        try:
            matrix = sparse.load_npz(stream.path)
            getattr(matrix, "check_format", lambda: None)()
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{name} is not a valid sparse matrix: {error}") from None
        return from_scipy(matrix, options)
    needed = {"row", "col", "data"} if kind == ["coo"] else {"indptr", "indices", "data"}
    if kind not in (["coo"], ["csr"], ["csc"]) or needed - set(arrays):
        raise InputError(f"{name} is not a whole sparse matrix: its format is {kind}, and it has {sorted(arrays)}")
    return _read(name, kind[0], shape, arrays, options)


def _read(name: str, kind: str, shape: Any, arrays: Mapping[str, Column], options: ReadOptions) -> GraphInput:
    options.refuse_columns(name, "a sparse matrix")
    if len(shape) != 2 or not all(
        isinstance(size, (int, np.integer)) and 0 <= size <= MAX_DECLARED_NODES for size in shape
    ):
        raise InputError(f"{name} must have two dimensions of up to {MAX_DECLARED_NODES}, but has the shape {shape}")
    weights = None if options.weight == "none" else arrays["data"]
    dtype = options.weight_dtype
    if kind == "coo":
        source = edge_source(name, {"src": arrays["row"], "dst": arrays["col"], "weights": weights}, {}, dtype)
    else:
        indptr, indices = arrays["indptr"], arrays["indices"]
        source = edge_source(name, {"src": indices, "dst": indices, "weights": weights}, {})
        if indptr.shape != (shape[kind == "csc"] + 1,) or {indptr.dtype.kind, indices.dtype.kind} - {"i", "u"}:
            raise InputError(
                f"{name} has an indptr of {indptr.dtype} {indptr.shape}, which does not suit its shape {shape}"
            )
        source = replace(source, pieces=[partial(_compressed_batches, name, kind, indptr, indices, weights, dtype)])
    return matrix_input(source, int(shape[0]), int(shape[1]), options.bipartite)


def _compressed_batches(
    name: str, kind: str, indptr: Column, indices: Column, weights: Column, dtype: DType | None, size: int
) -> Iterator[EdgeBatch]:
    step, count, done = max(size // 32, 1), math.prod(indices.shape), 0
    for row in range(0, max(indptr.shape[0] - 1, 1), step):
        window = np.asarray(indptr[row : row + step + 1]).astype(np.int64)
        if window[0] != done or window[-1] > count or (np.diff(window) < 0).any():
            raise InputError(f"{name} is damaged: its indptr does not rise from 0 to its {count} entries")
        for start in range(done, max(int(window[-1]), not count), step):
            stop = min(start + step, int(window[-1]))
            rows = np.repeat(np.arange(row, row + len(window) - 1), np.diff(window.clip(start, stop)))
            ends = (rows, np.asarray(indices[start:stop]).astype(np.int64))[:: 1 if kind == "csr" else -1]
            yield EdgeBatch(
                ends[0],
                ends[1],
                None if weights is None else cast_weights(np.asarray(weights[start:stop]), dtype, name),
            )
        done = int(window[-1])
    if done != count:
        raise InputError(f"{name} is damaged: its indptr ends at {done}, but it has {count} entries")
