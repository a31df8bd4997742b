"""What the formats that declare their sizes have in common."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gformat._container.header import MAX_EDGES
from gformat._formats.model import HOMOGENEOUS, MAX_DECLARED_NODES, EdgeSource
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.edges import Roles
from gformat._formats.schema import Schema
from gformat._formats.tables import edge_source
from gformat._formats.text.files import Head, Line
from gformat._formats.types.column import EXACT_IN_FLOAT64
from gformat._formats.types.values import cast_weights
from gformat._runtime.arrays import Array, DType
from gformat.errors import InputError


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


def numbered_edges(table: InputTable, roles: Roles, counts: tuple[int, int], options: ReadOptions) -> EdgeSource:
    """For ids that count from 1."""
    num_sources, num_targets = counts
    schema = Schema(node_numbers=(range(1, num_sources + 1), range(1, num_targets + 1)))
    if options.weight == "none":
        roles = replace(roles, weight=None)
    return replace(edge_source(table, roles, options, schema), relation=HOMOGENEOUS)


def weights_of(file: str, options: ReadOptions) -> Callable[[Array], Array | None]:
    """Gives numbers that are no column of a table the dtype of the weights, or drops them if the options say so."""
    return partial(_weights, file, options.weight != "none", options.weight_dtype)


def narrow_weights(options: ReadOptions) -> list[str]:
    """The `narrow` of a source that uses `weights_of`."""
    return ["weights"] if options.weight_dtype is None else []


def _weights(file: str, are_wanted: bool, dtype: DType | None, exact: Array) -> Array | None:
    if not are_wanted:
        return None
    if np.isnan(exact).any():
        raise InputError(f"{file} has the weight NaN; --weight none leaves the weights out")
    if dtype is None and exact.dtype.kind == "i" and np.abs(exact).max(initial=0) > EXACT_IN_FLOAT64:
        raise InputError(f"{file} has weights above 2^53, which a float would round; pass --weight-dtype int64")
    return cast_weights(exact, np.dtype(np.float64) if dtype is None else dtype, file)
