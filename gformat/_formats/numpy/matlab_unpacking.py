"""A program that writes the arrays of a `.mat` file to standard output, as a `.npz`.

It runs in a process of its own, since SciPy's reader can crash on a damaged file.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

# The members are named `PART/VARIABLE`.
DENSE = "dense"
SPARSE_PARTS = ("data", "indices", "indptr", "shape")
OTHER = "other"  # stands for a variable that holds no real numbers


def _variables(path: str) -> Iterator[tuple[str, Any]]:
    """Also the fields of a struct, such as `Problem.A` of the SuiteSparse collection."""
    from scipy.io import loadmat

    for key, value in loadmat(path, appendmat=False).items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            yield from ((f"{key}.{field}", value[field].item()) for field in value.dtype.names)
        elif not key.startswith("__"):
            yield key, value


def _members(key: str, value: Any) -> dict[str, Any]:
    if not hasattr(value, "dtype") or value.dtype.kind not in "biuf":
        return {f"{OTHER}/{key}": 0}
    if isinstance(value, np.ndarray):
        return {f"{DENSE}/{key}": value}
    matrix = value.tocsc()
    matrix.check_format()
    return {f"{part}/{key}": getattr(matrix, part) for part in SPARSE_PARTS}


def _main(path: str) -> None:
    members: dict[str, Any] = {}
    for key, value in _variables(path):
        members |= _members(key, value)
    archive = io.BytesIO()
    np.savez(archive, **members)
    sys.stdout.buffer.write(archive.getbuffer())


if __name__ == "__main__":
    _main(sys.argv[1])
