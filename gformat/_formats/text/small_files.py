"""Reads lines of plain integers with NumPy alone. Loading Numba takes longer than converting a small file does."""

from __future__ import annotations

import sys

import numpy as np

from gformat._runtime.arrays import Array

_MAX_DIGITS = 9  # so that every value fits int32
_ZERO = ord("0")
# The kernel is several times as fast, so it pays for its loading once a process has read this much, in any files.
_bytes_left = 12 << 20


def is_worth_trying(size: int) -> bool:
    """Whether to read some more bytes this way. Either way gives the same rows."""
    global _bytes_left
    _bytes_left -= size
    return _bytes_left > 0 and "numba" not in sys.modules


def plain_integers(text: bytes, width: int, delimiter: str) -> Array | None:
    """The columns of whole lines, or None unless the kernel `parse_plain` would read them too."""
    text = text.replace(b"\r\n", b"\n")
    if delimiter == " ":
        text = text.replace(b"\t", b" ")
    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(data - np.uint8(_ZERO) > 9)
    separators = (delimiter * (width - 1) + "\n").encode()
    if data[ends].tobytes() != separators * (len(ends) // width):
        return None
    sizes = np.diff(ends, prepend=-1) - 1
    if sizes.min() < 1 or sizes.max() > _MAX_DIGITS:
        return None
    has_leading_zero = (data[ends - sizes] == _ZERO) & (sizes > 1)
    if has_leading_zero.any():
        return None
    values = np.fromstring(text.replace(delimiter.encode(), b" "), np.int32, sep=" ")
    return np.ascontiguousarray(values.reshape(-1, width).T)
