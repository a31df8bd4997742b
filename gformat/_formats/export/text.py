"""CSV and TSV. A cell is quoted wherever `convert`, or any other reader, could take it for something else."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._formats.model import DEFAULT_RELATION, RelationKey
from gformat._graph.tables.values import Cells, as_arrow, free_names
from gformat._runtime.arrays import Array, ceil_div, is_float
from gformat._runtime.threads import thread_map
from gformat._store.strings import Strings

_FORMULA = r"'*[=+\-@\t\r](?s:.*)"
_SIGNED_NUMBER = r"[+-]\d+(?:\.\d+)?"
_AFTER_APOSTROPHE = "'(?s:.*)"
_LIKE_A_COMMENT = r"(?s:[#%/\x{feff}].*)"
_WITH_A_DELIMITER = r'(?s:.*[\s",;|].*)'
_LIKE_A_FLOAT = r"-?\d+\.0+|-?\d\.\d+e\+\d\d"  # `convert` would take the id 1.0 for 1
_NEEDS_QUOTES = "|".join([_LIKE_A_COMMENT, _WITH_A_DELIMITER, _LIKE_A_FLOAT])
_LEAST_ROWS = 1024  # that are worth a thread
_log = logging.getLogger("gformat")


def with_types(windows: Iterable[Mapping[str, Cells]], key: RelationKey) -> Iterator[Mapping[str, Cells]]:
    """Edges between two node types get a header such as `src(user),dst(item)`, and their relation if it has a name."""
    src_type, name, dst_type = key
    if src_type == dst_type:
        yield from windows
        return
    names = {"src": f"src({src_type})", "dst": f"dst({dst_type})"}
    for window in windows:
        renamed = {names.get(column, column): cells for column, cells in window.items()}
        if name != DEFAULT_RELATION and "relation" not in renamed:
            renamed["relation"] = Strings.from_objects([name]).take(np.zeros(len(window["src"]), np.int64))
        yield renamed


def write_delimited(
    file: IO[bytes], windows: Iterable[Mapping[str, Cells]], separator: str, escape: bool, threads: int
) -> None:
    """With `escape`, a text that a spreadsheet would run as a formula gets a leading apostrophe."""
    header: list[str] = []
    for given in windows:
        window = {name: _list_texts(cells) if isinstance(cells, pa.Array) else cells for name, cells in given.items()}
        if not header:
            header = _header(window)
            names = _text_cells(Strings.from_objects(header), escape, _NEEDS_QUOTES).to_pylist()
            file.write(separator.join(names).encode() + b"\n")
        count = len(next(iter(window.values())))
        step = max(ceil_div(count, 2 * threads), _LEAST_ROWS)
        pieces = [{name: cells[at : at + step] for name, cells in window.items()} for at in range(0, count, step)]
        format_rows = partial(_rows, separator, escape, rf"{_NEEDS_QUOTES}|\Q{header[0]}\E")
        file.writelines(thread_map(format_rows, pieces, threads))


def _rows(separator: str, escape: bool, needs_quotes: str, window: Mapping[str, Cells]) -> memoryview:
    columns = []
    for name, cells in window.items():
        if isinstance(cells, Strings):
            columns.append(_text_cells(cells, escape, needs_quotes))
        elif name == "weight":
            columns.append(weight_cells(cells))
        elif math.prod(cells.shape[1:]):
            columns.append(_joined_rows(cells, separator))
    return as_lines(columns, separator)


def _list_texts(lists: Any) -> Strings:
    """In brackets, as JSON has them."""
    items = lists.flatten()
    if pa.types.is_large_string(items.type):
        return Strings.from_objects([json.dumps(row, ensure_ascii=False) for row in lists.to_pylist()])
    cells = number_cells(items.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(items.type):
        cells = _joined(['"', cells, '"'])
    rows = pc.binary_join(pa.LargeListArray.from_arrays(lists.offsets, cells), pa.scalar(", ", pa.large_string()))
    return Strings.from_arrow(_joined(["[", rows, "]"]))


def _header(window: Mapping[str, Cells]) -> list[str]:
    """A matrix `v` has the columns `v_0`, `v_1` and so on. A plain column of such a name gives way."""
    of_matrices = {
        name: [f"{name}_{number}" for number in range(math.prod(cells.shape[1:]))]
        for name, cells in window.items()
        if not isinstance(cells, Strings) and cells.ndim > 1
    }
    taken = {name for names in of_matrices.values() for name in names}
    plain = free_names([name for name in window if name not in of_matrices], taken)
    header = []
    for name in window:
        if name in of_matrices:
            header += of_matrices[name]
            continue
        header.append(plain[name])
        if plain[name] != name:
            _log.warning("%r is written as %r, since a column of a matrix has its name", name, plain[name])
    return header


def _text_cells(texts: Strings, escape: bool, needs_quotes: str) -> Any:
    """In rows, the pattern has the header's first name too, so that no line is taken for a second header."""
    cells = texts.to_arrow()
    formulas = texts.matching(_FORMULA)
    if formulas.any():
        formulas &= ~texts.matching(_SIGNED_NUMBER)
        if not escape:  # `convert` takes one apostrophe off, so a text that has its own still needs another
            formulas &= texts.matching(_AFTER_APOSTROPHE)
        cells = pc.if_else(formulas, _joined(["'", cells]), cells)
    quoted = formulas | texts.matching(needs_quotes)
    if not quoted.any():
        return cells
    with_quotes = _joined(['"', pc.replace_substring(cells, '"', '""'), '"'])
    return pc.if_else(quoted, with_quotes, cells)


def number_cells(values: Array) -> Any:
    """For a flat array. A whole float keeps its point, so that it is read back as a float."""
    cells = as_arrow(values).cast(pa.large_string())
    if values.dtype.kind == "M":
        return pc.replace_substring(cells, " ", "T").fill_null("")
    if not is_float(values.dtype):
        return cells
    is_whole = pc.match_substring_regex(cells, r"^-?\d+$")
    return pc.if_else(is_whole, _joined([cells, ".0"]), cells)


def weight_cells(weights: Array) -> Any:
    """A weight is a number, so true is 1."""
    if weights.dtype == bool:
        return number_cells(weights.view(np.uint8))
    return number_cells(weights)


def _joined_rows(values: Array, separator: str) -> Any:
    cells = number_cells(values.ravel())
    if values.ndim == 1:
        return cells
    starts = np.arange(len(values) + 1) * math.prod(values.shape[1:])
    return pc.binary_join(pa.LargeListArray.from_arrays(starts, cells), pa.scalar(separator, pa.large_string()))


def as_lines(columns: Sequence[Any], separator: str) -> memoryview:
    parts = [part for column in columns for part in (separator, column)]
    return Strings.from_arrow(_joined([*parts[1:], "\n"])).data.data


def _joined(parts: Sequence[Any], separator: str = "") -> Any:
    """Row by row, of arrays of texts and of single texts."""
    arguments = [pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, separator)]
    return pc.binary_join_element_wise(*arguments)
