"""Keeps what a loader is slow to work out, for later runs. The files hold plain arrays, and no pickle."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from gformat._files.output import new_file
from gformat._runtime.arrays import Array


def saved_arrays(path: Path, make: Callable[[], Sequence[Array]]) -> Sequence[Array]:
    """The arrays in a file, which is written first if it is not there. It appears whole, so ranks may share it."""
    if path.exists():
        with np.load(path) as file:
            return list(file.values())
    arrays = make()
    content = io.BytesIO()
    np.savez(content, *arrays)
    path.parent.mkdir(parents=True, exist_ok=True)
    with new_file(path, force=True) as output:
        output.write(0, content.getbuffer())
    return arrays
