"""Lines of nothing but plain numbers, as most large inputs are.

It is by hand, since `pyarrow.csv` with a cast takes 3.7 times the CPU time for pairs of ids, and 2.4 times with weights
and times.

Loading Numba takes longer than converting a small file does. So there NumPy reads the integers, and Arrow the rest.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Collection

import numpy as np

from gformat._formats.text.files import NEWLINE
from gformat._formats.text.records import Syntax
from gformat._runtime.arrays import Array

_MAX_DIGITS = 16  # as in the kernel
_ZERO = ord("0")
_NUMBER_CHARACTERS = "-.0123456789"
_SPARE = 32  # bytes that the kernel may read past the text
_PLAIN_LINE = re.compile(rb"[-.\d]+(?:[^-.\w\n][-.\d]+)*\r?\n")
_KERNEL_BYTES = 12 << 20  # from here on, the kernel pays for its loading

_bytes_read = 0  # by this process, in any files


def plain_numbers(data: bytearray, syntax: Syntax, decimals: Collection[int], file_size: int) -> list[Array] | None:
    """The columns of some whole lines. None unless each field is a plain integer, or in `decimals` a short decimal."""
    global _bytes_read
    # No line is skipped here, so neither a header nor a comment may look like numbers.
    has_look_alikes = _PLAIN_LINE.match(syntax.header + b"\n") or not set(syntax.comments).isdisjoint(
        _NUMBER_CHARACTERS
    )
    has_plain_delimiter = len(syntax.delimiter) == 1 and syntax.delimiter not in _NUMBER_CHARACTERS
    if has_look_alikes or not has_plain_delimiter or not _PLAIN_LINE.match(data):
        return None
    _bytes_read += len(data)
    if max(_bytes_read, file_size) < _KERNEL_BYTES and "numba" not in sys.modules:
        return by_numpy(data, syntax.width, syntax.delimiter)
    return by_kernel(data, syntax.width, syntax.delimiter, decimals)


def by_numpy(text: bytearray, width: int, delimiter: str) -> list[Array] | None:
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
    values = np.fromstring(bytes(text).replace(delimiter.encode(), b" "), np.int64, sep=" ")
    if values.max() < 2**31:
        values = values.astype(np.int32)
    return list(np.ascontiguousarray(values.reshape(-1, width).T))


def by_kernel(text: bytearray, width: int, delimiter: str, decimals: Collection[int] = ()) -> list[Array] | None:
    """A column of `decimals` is int64 where none has a fraction, and else float64, just as if Arrow had parsed it."""
    from gformat._formats.text.kernels import TOO_WIDE, parse_plain

    is_decimal = np.isin(np.arange(width), list(decimals))
    slots = np.where(is_decimal, is_decimal.cumsum() - 1, -(~is_decimal).cumsum())
    size = len(text)
    text += bytes(_SPARE)
    data = np.frombuffer(text, np.uint8)
    capacity = min(_count_lines(data), size // width) + 1
    floats = np.empty((is_decimal.sum(), capacity))
    fractions = np.zeros(len(floats), bool)
    other = "\t" if delimiter == " " else delimiter
    for dtype in (np.int32, np.int64):
        integers = np.empty((width - len(floats), capacity), dtype)
        count = parse_plain(data.ctypes.data, size, ord(delimiter), ord(other), slots, integers, floats, fractions)
        if count != TOO_WIDE:
            break
    del data  # a bytearray cannot shrink while an array shares its memory
    del text[size:]
    if count < 0:
        return None
    numbers = [row[:count] if has_point else row[:count].astype(np.int64) for row, has_point in zip(floats, fractions)]
    return [numbers[slot] if slot >= 0 else integers[~slot, :count] for slot in slots]


def _count_lines(text: Array) -> int:
    step = 1 << 18  # so that the comparison's result stays in the cache
    return sum(int(np.count_nonzero(text[at : at + step] == NEWLINE)) for at in range(0, len(text), step))
