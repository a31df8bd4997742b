"""Lines of nothing but plain numbers, as most large inputs are.

It is by hand, since `pyarrow.csv` with a cast takes 3.7 times the CPU time for pairs of ids, and 2.4 times with weights
and times. It also reads lines of JSON that differ only in plain values, in a fraction of the time of `pyarrow.json`.

Loading Numba takes longer than converting a small file does. So there NumPy reads the integers, and Arrow the rest.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gformat._formats.text.files import NEWLINE
from gformat._formats.text.records import Syntax
from gformat._runtime.arrays import Array, starts_of
from gformat._store.ragged import take_runs
from gformat._store.strings import Strings

_MAX_DIGITS = 16  # as in the kernel
_ZERO = ord("0")
_NUMBER_CHARACTERS = "-+.eE0123456789"
_SPARE = 32  # bytes that the kernel may read past the text
_PLAIN_LINE = re.compile(rb"[-.\d][-+.\deE]*(?:[^-+.\w\n][-.\d][-+.\deE]*)*\r?\n")
_KERNEL_BYTES = 24 << 20  # from here on, the kernel pays for its loading
_WINDOW_BYTES = 1 << 17  # that NumPy takes at once, so that its arrays stay in the cache
_LAST_BYTES = np.array([2**64 - 256 ** (8 - count) for count in range(9)], np.uint64)  # masks, by their count
_LEAST = np.array([0, 0, *(10**zeros for zeros in range(1, _MAX_DIGITS))])  # of the integers with that many digits

_bytes_read = 0  # by this process, in any files


def plain_numbers(data: bytearray, syntax: Syntax, decimals: Collection[int], file_size: int) -> list[Array] | None:
    """The columns of some whole lines. None unless each field is a plain integer, or in `decimals` a short decimal."""
    # No line is skipped here, so neither a header nor a comment may look like numbers.
    has_look_alikes = _PLAIN_LINE.match(syntax.header + b"\n") or any(c in _NUMBER_CHARACTERS for c in syntax.comments)
    has_plain_delimiter = len(syntax.delimiter) == 1 and syntax.delimiter not in _NUMBER_CHARACTERS
    if has_look_alikes or not has_plain_delimiter or not _PLAIN_LINE.match(data):
        return None
    if kernel_pays(len(data), file_size):
        return by_kernel(data, syntax.width, syntax.delimiter, decimals)
    return by_numpy(data, syntax.width, syntax.delimiter)


def kernel_pays(block_size: int, file_size: int) -> bool:
    """Asked once for each block, so that many small files count as one large one."""
    global _bytes_read
    _bytes_read += block_size
    return max(_bytes_read, file_size) >= _KERNEL_BYTES or "numba" in sys.modules


def by_numpy(text: bytearray, width: int, delimiter: str) -> list[Array] | None:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
    if delimiter == " ":
        text = text.replace(b"\t", b" ")
    windows = []
    start = 0
    while start < len(text):
        stop = text.find(b"\n", start + _WINDOW_BYTES) + 1 or len(text)
        values = _integers(np.frombuffer(text, np.uint8)[start:stop], (delimiter * (width - 1) + "\n").encode())
        if values is None:
            return None
        windows.append((values.astype(np.int32) if values.max() < 2**31 else values).reshape(-1, width))
        start = stop
    return [np.concatenate([window[:, column] for window in windows]) for column in range(width)]


def _integers(text: Array, separators: bytes) -> Array | None:
    """The fields of all lines in turn, if each line has just these separators."""
    digits = np.zeros(_MAX_DIGITS + len(text), np.uint8)  # with room to look back from the first field
    stops = np.flatnonzero(np.subtract(text, _ZERO, out=digits[_MAX_DIGITS:]) > 9)
    if text.take(stops).tobytes() != separators * (len(stops) // len(separators)):
        return None
    sizes = np.diff(stops, prepend=-1) - 1
    longest = sizes.max()
    if sizes.min() < 1 or longest > _MAX_DIGITS:
        return None
    word_at = np.ndarray(len(digits) - 7, "<u8", digits, strides=(1,))
    values = _last_digits(word_at[8:].take(stops), sizes)
    if longest > 8:
        values += _last_digits(word_at.take(stops), sizes - 8) * 10**8
    has_leading_zero = values < _LEAST.take(sizes)
    return None if has_leading_zero.any() else values


def _last_digits(words: Array, counts: Array) -> Array:
    """The numbers in the last bytes of words of digits, which it changes. The kernel's `_digits` explains how."""
    words &= _LAST_BYTES.take(counts, mode="clip")
    for factor, bits, mask in ((10, 8, 0x00FF00FF00FF00FF), (100, 16, 0x0000FFFF0000FFFF), (10000, 32, 0xFFFFFFFF)):
        words *= np.uint64(factor << bits | 1)
        words >>= np.uint64(bits)
        words &= np.uint64(mask)
    return words.view(np.int64)


def by_kernel(
    text: bytearray,
    width: int,
    delimiter: str,
    decimals: Collection[int] = (),
    keys: Sequence[bytes] = (),
    texts: Collection[int] = (),
) -> list[Any] | None:
    """A column of `decimals` is int64 where none has a fraction, and else float64, just as if Arrow had parsed it.

    For JSON, `keys` has the text that each field starts with, and then that which follows the last. The columns of
    `texts` come as `Strings`.
    """
    from gformat._formats.text.kernels import TOO_WIDE, Keys, parse_plain

    is_decimal, is_text = np.zeros((2, width), bool)
    is_decimal[list(decimals)] = True
    is_text[list(texts)] = True
    integer_rows = np.where(is_text, 2, ~is_decimal)
    slots = np.where(is_decimal, is_decimal.cumsum() - 1, -integer_rows.cumsum())
    literals = None
    if keys:
        starts = np.cumsum([0, *map(len, keys)])
        literals = Keys(starts, np.frombuffer(b"".join(keys) + bytes(_SPARE), np.uint8), is_text)
    size = len(text)
    text += bytes(_SPARE)
    data = np.frombuffer(text, np.uint8)
    capacity = min(_count_lines(data), size // width) + 1
    floats = np.empty((is_decimal.sum(), capacity))
    fractions = np.zeros(len(floats), bool)
    delimiters = (ord(delimiter), ord("\t" if delimiter == " " else delimiter))
    for dtype in (np.int32, np.int64):
        integers = np.empty((integer_rows.sum(), capacity), dtype)
        count = parse_plain(data.ctypes.data, size, delimiters, literals, slots, integers, floats, fractions)
        if count != TOO_WIDE:
            break
    del data  # a bytearray cannot shrink while an array shares its memory
    del text[size:]
    if count < 0:
        return None
    numbers = [row[:count] if has_point else row[:count].astype(np.int64) for row, has_point in zip(floats, fractions)]
    columns = [numbers[slot] if slot >= 0 else integers[~slot, :count] for slot in slots]
    for index in texts:
        starts = integers[~slots[index] - 1, :count]
        offsets = starts_of(columns[index])
        columns[index] = Strings(offsets, take_runs(np.frombuffer(text, np.uint8), starts, offsets))
    return columns


def _count_lines(text: Array) -> int:
    step = 1 << 18  # so that the comparison's result stays in the cache
    return sum(int(np.count_nonzero(text[at : at + step] == NEWLINE)) for at in range(0, len(text), step))
