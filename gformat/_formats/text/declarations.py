"""What the formats that declare their sizes have in common."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from gformat._arrays import DType
from gformat._container.header import MAX_EDGES
from gformat._formats.model import MAX_DECLARED_NODES, EdgeBatch
from gformat._formats.options import ReadOptions
from gformat._formats.text import values
from gformat._formats.text.files import Head, Line
from gformat._formats.text.rows import Rows
from gformat.errors import InputError


def first_line(head: Head, comments: str, expected: str, after: int = 0) -> Line:
    for line in head.lines[after:]:
        if line.text.strip() and not line.text.lstrip().startswith(tuple(comments)):
            return line
    raise InputError(f"{head.file.name} ends before {expected}")


def sizes(head: Head, line: Line, words: list[str], names: list[str]) -> list[int]:
    """Checks declared sizes. `names` says what each one counts."""
    if len(words) != len(names) or not all(re.fullmatch(r"\+?[0-9]{1,40}", word) for word in words):
        raise head.file.error(line.number, f"expected the numbers of {', '.join(names)}, but found {line.text[:60]!r}")
    for word, name in zip(words, names):
        if int(word) > (limit := MAX_EDGES if name in ("edges", "entries") else MAX_DECLARED_NODES):
            raise head.file.error(line.number, f"{word} {name} are declared, above the limit of {limit}")
    return [int(word) for word in words]


def expect_count(name: str, declared: int, what: str) -> Callable[[int], None]:
    return partial(_check_count, name, declared, what)


def _check_count(name: str, declared: int, what: str, count: int) -> None:
    if count != declared:
        raise InputError(
            f"{name} declares {declared} {what}, but has {count}" + "; is it cut off?" * (count < declared)
        )


def weight_dtype(options: ReadOptions, weighted: bool) -> DType | None:
    return options.text_weight_dtype if weighted and options.weight != "none" else None


def numbered_edges(rows: Rows, column: int, counts: tuple[int, int], weights: DType | None) -> EdgeBatch:
    """Two ids from 1, and maybe a weight, from `column` on."""
    src, dst = (values.node_numbers(rows, column + end, 1, count) for end, count in enumerate(counts))
    if weights is None:
        return EdgeBatch(src, dst)
    return EdgeBatch(src, dst, values.numbers(rows, column + 2, "the weight", weights, if_rounded="see --weight-dtype"))
