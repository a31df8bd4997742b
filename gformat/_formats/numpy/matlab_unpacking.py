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
OTHER = "other"  # stands for a variable that holds neither real numbers nor texts


def _variables(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Also the fields of a struct, such as `Problem.A` of the SuiteSparse collection."""
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _variables(f"{key}.{field}", value[field].item())
    else:
        yield key, value


def _is_text(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and (not cell.size or (cell.dtype.kind == "U" and cell.size == 1))


def _members(key: str, value: Any) -> dict[str, Any]:
    kind = value.dtype.kind if hasattr(value, "dtype") else ""
    if kind == "U":  # the rows of a matrix of characters are padded with blanks
        return {f"{DENSE}/{key}": np.char.rstrip(value, " ")}
    if kind == "O" and all(map(_is_text, value.flat)):
        texts = [cell.item() if cell.size else "" for cell in value.flat]
        return {f"{DENSE}/{key}": np.array(texts, str).reshape(value.shape)}
    if kind not in tuple("biuf"):
        return {f"{OTHER}/{key}": 0}
    if isinstance(value, np.ndarray):
        return {f"{DENSE}/{key}": value}
    matrix = value.tocsc()
    matrix.check_format()
    return {f"{part}/{key}": getattr(matrix, part) for part in SPARSE_PARTS}


def _main(path: str) -> None:
    from scipy.io import loadmat

    members: dict[str, Any] = {}
    for name, variable in loadmat(path, appendmat=False).items():
        for key, value in () if name.startswith("__") else _variables(name, variable):
            members |= _members(key, value)
    archive = io.BytesIO()
    np.savez(archive, **members)
    sys.stdout.buffer.write(archive.getbuffer())


if __name__ == "__main__":
    _main(sys.argv[1])
