"""SciPy's sparse matrices, in memory or as the arrays of a `.npz` file. Entry (i, j) is the edge from i to j."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gformat._formats.find.streams import Stream
from gformat._formats.model import MAX_DECLARED_NODES, EdgeBatch, GraphInput, Reading, matrix_input
from gformat._formats.numpy.arrays import Column, edge_source
from gformat._formats.options import ReadOptions
from gformat._formats.types.values import cast_weights
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, DType
from gformat.errors import InputError

_ARRAYS = {"coo": ("row", "col", "data"), "csr": ("indptr", "indices", "data"), "csc": ("indptr", "indices", "data")}


def from_scipy(matrix: Any, options: ReadOptions, name: str = "the matrix") -> GraphInput:
    if matrix.format not in _ARRAYS:
        has_blocks = matrix.format == "bsr"
        matrix = matrix.tocoo(copy=True)
        if has_blocks:
            matrix.eliminate_zeros()  # they only fill the blocks
    arrays = {key: getattr(matrix, key) for key in _ARRAYS[matrix.format]}
    return _read(name, matrix.format, matrix.shape, arrays, options)


def read_sparse_npz(stream: Stream, arrays: Mapping[str, Any], options: ReadOptions) -> GraphInput:
    name = stream.name
    kind = "".join(np.asarray(arrays["format"]).ravel()[:1].astype(str))
    arrays = dict(arrays)
    if "coords" in arrays and arrays["coords"].shape[:-1] == (2,):
        arrays["row"] = arrays["coords"].select(0, 0)
        arrays["col"] = arrays["coords"].select(0, 1)
    if kind in ("bsr", "dia"):
        return from_scipy(_loaded_whole(stream), options)
    if kind not in _ARRAYS or not set(_ARRAYS[kind]) <= set(arrays):
        raise InputError(f"{name} is not a whole sparse matrix: its format is {kind!r}, and it has {sorted(arrays)}")
    return _read(name, kind, shape_of(arrays), arrays, options)


def take_csr_parts(arrays: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Takes out each set of arrays such as `adj_indptr`, `adj_indices`, `adj_data` and `adj_shape`, under its name."""
    matrices = {}
    for prefix in [key.removesuffix("indptr") for key in arrays if key.endswith("indptr")]:
        if f"{prefix}indices" in arrays and f"{prefix}shape" in arrays:
            keys = {part: prefix + part for part in (*_ARRAYS["csr"], "shape")}
            matrices[prefix.rstrip("_.")] = {part: arrays.pop(key, None) for part, key in keys.items()}
    return matrices


def shape_of(parts: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(np.asarray(parts["shape"]).ravel()[:3].tolist())


def read_csr(name: str, parts: Mapping[str, Any], options: ReadOptions) -> GraphInput:
    return _read(name, "csr", shape_of(parts), parts, options)


def loaded_csr(name: str, parts: Mapping[str, Any]) -> Any:
    sparse = import_extra("scipy.sparse", "scipy")
    indices = np.asarray(parts["indices"])
    data = np.ones(indices.shape, np.float32) if parts["data"] is None else np.asarray(parts["data"])
    try:
        matrix = sparse.csr_matrix((data, indices, np.asarray(parts["indptr"])), shape_of(parts))
        matrix.check_format()
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{name} is not a valid matrix in CSR: {error}") from None
    return matrix


def _loaded_whole(stream: Stream) -> Any:
    sparse = import_extra("scipy.sparse", "scipy")
    try:
        matrix = sparse.load_npz(stream.path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{stream.name} is not a valid sparse matrix: {error}") from None
    return matrix


def _read(name: str, kind: str, shape: Any, arrays: Mapping[str, Column], options: ReadOptions) -> GraphInput:
    options.refuse_columns(name, "a sparse matrix")
    are_counts = all(isinstance(size, (int, np.integer)) and 0 <= size <= MAX_DECLARED_NODES for size in shape)
    if len(shape) != 2 or not are_counts:
        raise InputError(f"{name} must have two dimensions of up to {MAX_DECLARED_NODES}, but has the shape {shape}")
    height, width = map(int, shape)
    weights = None if options.weight == "none" else arrays["data"]
    if kind == "coo":
        columns = {"src": arrays["row"], "dst": arrays["col"], "weights": weights}
        source = edge_source(name, columns, {}, options.weight_dtype)
    else:
        indptr = arrays["indptr"]
        indices = arrays["indices"]
        source = edge_source(name, {"src": indices, "dst": indices, "weights": weights}, {})  # checks their lengths
        num_rows = height if kind == "csr" else width
        if indptr.shape != (num_rows + 1,) or not {indptr.dtype.kind, indices.dtype.kind} <= {"i", "u"}:
            found = f"an indptr of {indptr.dtype} {indptr.shape}"
            raise InputError(f"{name} has {found}, which does not suit its shape {shape}")
        compressed = _Compressed(name, kind, indptr, indices, weights, options.weight_dtype)
        source = replace(source, pieces=[compressed.batches])
    return matrix_input(replace(source, reading=Reading("a sparse matrix")), height, width, options.bipartite)


@dataclass(frozen=True)
class _Compressed:
    name: str
    kind: str
    indptr: Column
    indices: Column
    weights: Column
    dtype: DType | None

    def batches(self, size: int) -> Iterator[EdgeBatch]:
        step = max(size // 32, 1)
        count = math.prod(self.indices.shape)
        done = 0
        for row in range(0, max(self.indptr.shape[0] - 1, 1), step):
            window = np.asarray(self.indptr[row : row + step + 1]).astype(np.int64)
            end = int(window[-1])
            if window[0] != done or end > count or (np.diff(window) < 0).any():
                raise InputError(f"{self.name} is damaged: its indptr does not rise from 0 to its {count} entries")
            for start in range(done, end, step):
                stop = min(start + step, end)
                rows = np.repeat(np.arange(row, row + len(window) - 1), np.diff(window.clip(start, stop)))
                yield self._batch(rows, start, stop)
            done = end
        if done != count:
            raise InputError(f"{self.name} is damaged: its indptr ends at {done}, but it has {count} entries")
        if not count:  # an empty batch tells the dtype of the weights
            yield self._batch(np.zeros(0, np.int64), 0, 0)

    def _batch(self, rows: Array, start: int, stop: int) -> EdgeBatch:
        others = np.asarray(self.indices[start:stop]).astype(np.int64)
        weights = None
        if self.weights is not None:
            weights = cast_weights(np.asarray(self.weights[start:stop]), self.dtype, self.name)
        if self.kind == "csr":
            return EdgeBatch(rows, others, weights)
        return EdgeBatch(others, rows, weights)
