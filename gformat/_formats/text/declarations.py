"""What the formats that declare their sizes have in common."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from gformat._container.header import MAX_EDGES
from gformat._formats.model import MAX_DECLARED_NODES, EdgeBatch
from gformat._formats.options import ReadOptions
from gformat._formats.text import values
from gformat._formats.text.files import Head, Line
from gformat._formats.text.rows import Rows
from gformat._runtime.arrays import DType
from gformat.errors import InputError

WEIGHT = values.Subject(
    "the weight", "--weight none leaves it out, or see --weight-dtype", "pass --weight-dtype float64"
)


def first_line(head: Head, comments: str, expected: str, after: int = 0) -> Line:
    """`after` is the number of a line."""
    for line in head.filled(comments):
        if line.number > after:
            return line
    raise InputError(f"{head.file.name} ends before {expected}")


def sizes(head: Head, line: Line, words: list[str], names: list[str]) -> list[int]:
    """Checks declared sizes. `names` says what each one counts."""
    if len(words) != len(names) or not all(re.fullmatch(r"\+?[0-9]{1,40}", word) for word in words):
        raise head.file.error(line.number, f"expected the numbers of {', '.join(names)}, but found {line.text[:60]!r}")
    for word, name in zip(words, names):
        limit = MAX_EDGES if name in ("edges", "entries") else MAX_DECLARED_NODES
        if int(word) > limit:
            raise head.file.error(line.number, f"{word} {name} are declared, above the limit of {limit}")
    return [int(word) for word in words]


def expect_count(name: str, declared: int, what: str) -> Callable[[int], None]:
    return partial(_check_count, name, declared, what)


def _check_count(name: str, declared: int, what: str, count: int) -> None:
    message = f"{name} declares {declared} {what}, but has {count}"
    if count < declared:
        raise InputError(f"{message}; is it cut off?")
    if count > declared:
        raise InputError(message)


def weight_dtype(options: ReadOptions, weighted: bool = True) -> DType | None:
    if weighted and options.weight != "none":
        return options.text_weight_dtype
    return None


def numbered_edges(rows: Rows, column: int, counts: tuple[int, int], weights: DType | None) -> EdgeBatch:
    """Two ids from 1, and maybe a weight, from `column` on."""
    num_sources, num_targets = counts
    src = values.node_numbers(rows, column, 1, num_sources)
    dst = values.node_numbers(rows, column + 1, 1, num_targets)
    if weights is None:
        return EdgeBatch(src, dst)
    return EdgeBatch(src, dst, values.numbers(rows, column + 2, WEIGHT, weights))
