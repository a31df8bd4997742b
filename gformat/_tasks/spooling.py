"""Turns blocks of rows, as they are made, into one array on disk."""

from __future__ import annotations

from collections.abc import Iterable
from typing import IO

import numpy as np

from gformat._runtime.arrays import Array, ArrayLike, as_array, as_bytes
from gformat._runtime.messages import file_errors
from gformat.errors import InputError


def spool_rows(blocks: Iterable[ArrayLike], file: IO[bytes], name: str) -> Array:
    """Writes them to an empty file that has a name, and gives a read-only map of it. `name` is for messages."""
    count = 0
    form = None
    for number, block in enumerate(map(as_array, blocks)):
        if not block.ndim or block.dtype.kind in "OUST":
            raise InputError(f"block {number} of {name} is no array of rows of numbers")
        form = form or (block.dtype, block.shape[1:])
        if form != (block.dtype, block.shape[1:]):
            raise InputError(
                f"block {number} of {name} has rows of {block.dtype}{list(block.shape[1:])}, "
                f"but the first has rows of {form[0]}{list(form[1])}"
            )
        with file_errors("write", file.name):
            file.write(as_bytes(block).data)
            file.flush()
        count += len(block)
    dtype, row_shape = form or (np.dtype(np.float32), ())
    if not file.tell():  # an empty file cannot be mapped
        return np.zeros((count, *row_shape), dtype)
    return np.memmap(file.name, dtype, "r", shape=(count, *row_shape))
