"""The arrays of a `.npz` or `.mat` file that are neither its edges nor plain columns of data."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._formats import notes
from gformat._formats.model import GraphInput
from gformat._formats.numpy.arrays import Column
from gformat._formats.types.column import excluding
from gformat._runtime.arrays import Array, DType
from gformat.errors import InputError

MAX_DENSE_BYTES = 1 << 36


@dataclass(frozen=True)
class DenseRows:
    """A SciPy matrix in CSR as a column of data. Only the rows of one batch are made dense at a time."""

    matrix: Any

    @staticmethod
    def of(file: str, key: str, matrix: Any) -> DenseRows:
        if math.prod(matrix.shape) * matrix.dtype.itemsize > MAX_DENSE_BYTES:
            limit = f"the limit of {MAX_DENSE_BYTES >> 30} GiB"
            raise InputError(
                f"{file}: {key!r} is {matrix.shape}, and would be above {limit} if dense; {excluding(key)}"
            )
        return DenseRows(matrix.tocsr())

    @property
    def dtype(self) -> DType:
        return self.matrix.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __getitem__(self, rows: slice) -> DenseRows:
        return DenseRows(self.matrix[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.matrix.toarray(), dtype)


def keep_with_graph(graph: GraphInput, file: str, key: str, array: Column) -> None:
    """For one that has neither a row per node nor per edge. Several texts become a list in JSON."""
    if array.dtype.kind not in "biufSU" or isinstance(array, DenseRows):
        raise InputError(f"{file}: {key!r}, of the shape {array.shape}, is no node or edge data; {excluding(key)}")
    values = np.asarray(array)
    if values.dtype.kind in "SU":
        texts = (np.char.decode(values, errors="backslashreplace") if values.dtype.kind == "S" else values).squeeze()
        graph.metadata[key] = json.dumps(texts.tolist(), ensure_ascii=False) if texts.ndim else texts.item()
    else:
        graph.blobs.append((key, np.atleast_1d(values)))
    kind = "metadata" if key in graph.metadata else "a blob"
    notes.note(file, f"{key!r} has neither a row per node nor per edge, so it is stored as {kind}")
