"""Lines of nothing but plain integers, as most large edge lists are. The tokenizer reads them far faster than Arrow.

Loading Numba takes longer than converting a small file does, so the first bytes of a process go through NumPy.
"""

from __future__ import annotations

import re
import sys

import numpy as np

from gformat._formats.text.files import NEWLINE
from gformat._formats.text.records import Syntax
from gformat._runtime.arrays import Array

_MAX_DIGITS = 9  # so that every value fits int32
_ZERO = ord("0")
_SPARE = 32  # bytes that the kernel may read past the text
_INTEGER = rb"(?:0|[1-9]\d{0,8}|1\d{9}|20\d{8})"

# The kernel is several times as fast, so it pays for its loading once a process has read this much, in any files.
_bytes_left = 12 << 20


def plain_integers(data: bytearray, syntax: Syntax) -> Array | None:
    """The columns of some whole lines, as int32. None unless each field is a plain decimal, one delimiter apart."""
    global _bytes_left
    delimiter = syntax.delimiter
    # No line is skipped here, so neither a header nor a comment may look like integers.
    has_look_alikes = syntax.header[:1].isdigit() or any(map(str.isdigit, syntax.comments))
    between = b"[ \t]" if delimiter == " " else re.escape(delimiter.encode())
    if (
        has_look_alikes
        or len(delimiter) > 1
        or not re.match(rb"(?:%s%s)*%s\r?\n" % (_INTEGER, between, _INTEGER), data)
    ):
        return None
    _bytes_left -= len(data)
    if _bytes_left > 0 and "numba" not in sys.modules:
        return by_numpy(data, syntax.width, delimiter)
    return by_kernel(data, syntax.width, delimiter)


def by_numpy(text: bytearray, width: int, delimiter: str) -> Array | None:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
    if delimiter == " ":
        text = text.replace(b"\t", b" ")
    data = np.frombuffer(text, np.uint8)
    stops = np.flatnonzero(data - np.uint8(_ZERO) > 9)
    separators = (delimiter * (width - 1) + "\n").encode()
    if data[stops].tobytes() != separators * (len(stops) // width):
        return None
    sizes = np.diff(stops, prepend=-1) - 1
    if sizes.min() < 1 or sizes.max() > _MAX_DIGITS:
        return None
    has_leading_zero = (data[stops - sizes] == _ZERO) & (sizes > 1)
    if has_leading_zero.any():
        return None
    values = np.fromstring(bytes(text).replace(delimiter.encode(), b" "), np.int32, sep=" ")
    return np.ascontiguousarray(values.reshape(-1, width).T)


def by_kernel(text: bytearray, width: int, delimiter: str) -> Array | None:
    from gformat._formats.text.kernels import parse_plain

    size = len(text)
    text += bytes(_SPARE)
    data = np.frombuffer(text, np.uint8)
    columns = np.empty((width, min(_count_lines(data), size // width) + 1), np.int32)
    count = parse_plain(data.ctypes.data, size, ord(delimiter), ord("\t" if delimiter == " " else delimiter), columns)
    del data  # a bytearray cannot shrink while an array shares its memory
    del text[size:]
    return columns[:, :count] if count >= 0 else None


def _count_lines(text: Array) -> int:
    step = 1 << 18  # so that the comparison's result stays in the cache
    return sum(int(np.count_nonzero(text[at : at + step] == NEWLINE)) for at in range(0, len(text), step))
