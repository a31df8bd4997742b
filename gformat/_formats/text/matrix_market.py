"""Matrix Market: entry (i, j) is the edge from i - 1 to j - 1."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gformat._arrays import DType
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, matrix_input
from gformat._formats.options import ReadOptions
from gformat._formats.text import values
from gformat._formats.text.declarations import expect_count, first_line, numbered_edges, sizes, weight_dtype
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Syntax, TextRange

_WORDS = (
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern"),
    ("general", "symmetric", "skew-symmetric", "hermitian"),
)


def is_matrix_market(head: Head) -> bool:
    return (
        next((line.text for line in head.lines if line.text.strip()), "")
        .lower()
        .lstrip("% ")
        .startswith("matrixmarket")
    )


def read_matrix_market(head: Head, options: ReadOptions) -> GraphInput:
    options.refuse_columns(head.file.name, "a Matrix Market file")
    banner = first_line(head, "", "its banner")
    words = banner.text.lower().lstrip("% ").split()[1:]
    if (
        len(words) != 4
        or any(word not in known for word, known in zip(words, _WORDS))
        or words[1:3] == ["array", "pattern"]
    ):
        expected = "%%MatrixMarket " + " ".join("|".join(known) for known in _WORDS)
        cause = "complex values cannot be weights; " * ("complex" in words)
        raise head.file.error(banner.number, f"{cause}expected {expected}, but found {banner.text[:80]!r}")
    dense, pattern, symmetry = words[1] == "array", words[2] == "pattern", words[3]
    if pattern and symmetry == "skew-symmetric":
        raise head.file.error(banner.number, "a pattern has no values to negate, so it cannot be skew-symmetric")
    line = first_line(head, "%", "its size line", banner.number)
    height, width, *entries = sizes(head, line, line.text.split(), ["rows", "columns", "entries"][: 3 - dense])
    if symmetry != "general" and height != width:
        raise head.file.error(line.number, f"a {symmetry} matrix must be square, but this is {height} x {width}")
    text = TextRange(head.file, Syntax(1 if dense else 3 - pattern, comments="%"), line.end)
    dtype = weight_dtype(options, not pattern)
    fields = text.source_fields(partial(numbered_edges, column=0, counts=(height, width), weights=dtype))
    if dense:
        fields |= {"pieces": [partial(_dense_batches, text, height, width, symmetry, dtype)], "unsplit": None}
    else:
        fields |= {"check_count": expect_count(head.file.name, entries[0], "entries")}
    source = EdgeSource(**fields, symmetric=symmetry != "general", negate_mirror=symmetry == "skew-symmetric")
    return matrix_input(source, height, width, options.bipartite)


def _dense_batches(
    text: TextRange, height: int, width: int, symmetry: str, dtype: DType | None, size: int
) -> Iterator[EdgeBatch]:
    """The entries that are not zero. They come by column; a symmetric matrix lists its lower triangle."""
    skew, done = symmetry == "skew-symmetric", 0
    total = height * width if symmetry == "general" else (height - skew) * (height - skew + 1) // 2
    for rows in text.blocks(max(size // 16, 64)):
        entries = values.numbers(rows, 0, "the weight", dtype, if_rounded="see --weight-dtype")
        if done + rows.count > total:
            raise rows.error(total - done, f"there are more than the {total} entries that are declared")
        found = np.flatnonzero(values.numbers(rows, 0, "the weight"))  # the dtype may round a tiny entry to zero
        if symmetry == "general":
            columns, lines = np.divmod(found + done, max(height, 1))
        else:
            reach = np.arange(min(width, done + rows.count + 1))
            starts = reach * (height - skew) - reach * (reach - 1) // 2
            columns = starts.searchsorted(found + done, "right") - 1
            lines = found + done - starts[columns] + columns + skew
        yield EdgeBatch(lines, columns, None if dtype is None else entries[found])
        done += rows.count
    expect_count(text.file.name, total, "entries")(done)
