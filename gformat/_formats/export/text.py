"""CSV and TSV. A cell is quoted wherever `convert`, or any other reader, could take it for something else."""

from __future__ import annotations

import json
import logging
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._formats.model import DEFAULT_RELATION, RelationKey
from gformat._graph.tables.values import Cells, as_arrow, free_names, repeated
from gformat._runtime.arrays import Array, as_int64, ceil_div, is_float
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
_MOST_ROWS = 1 << 16  # of a piece, whose text then stays in the processor's cache
_KERNEL_FROM = 1 << 23  # rows; with fewer, loading Numba takes longer than its kernel saves
_INTEGER_BYTES = 20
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
            renamed["relation"] = repeated(name, len(window["src"]))
        yield renamed


def write_delimited(
    file: IO[bytes], windows: Iterator[Mapping[str, Cells]], num_rows: int, separator: str, escape: bool, threads: int
) -> None:
    """With `escape`, a text that a spreadsheet would run as a formula gets a leading apostrophe."""
    first = next(windows)
    header = _header(first)
    names = _text_cells(Strings.from_objects(header), escape, None).to_pylist()
    file.write(separator.join(names).encode() + b"\n")
    pieces = (piece for window in chain([first], windows) for piece in _pieces(window, threads))
    columns_of = partial(_columns, separator, escape, header[0])
    file.writelines(thread_map(lambda piece: as_lines(columns_of(piece), separator, num_rows), pieces, threads))


def _pieces(window: Mapping[str, Cells], threads: int) -> Iterator[dict[str, Cells]]:
    window = {name: _list_texts(cells) if isinstance(cells, pa.Array) else cells for name, cells in window.items()}
    count = len(next(iter(window.values())))
    step = min(max(ceil_div(count, 2 * threads), _LEAST_ROWS), _MOST_ROWS)
    for start in range(0, count, step):
        yield {name: cells[start : start + step] for name, cells in window.items()}


def _columns(separator: str, escape: bool, first_name: str, window: Mapping[str, Cells]) -> list[Any]:
    columns = []
    for name, cells in window.items():
        if isinstance(cells, Strings):
            columns.append(_text_cells(cells, escape, first_name))
        elif name == "weight":
            columns.append(weight_cells(cells))
        elif cells.ndim == 1:
            columns.append(cells)
        elif math.prod(cells.shape[1:]):
            columns.append(_joined_rows(cells, separator))
    return columns


def _list_texts(lists: Any) -> Strings:
    """In brackets, as JSON has them."""
    items = lists.flatten()
    if pa.types.is_large_string(items.type):
        return Strings.from_objects([json.dumps(row, ensure_ascii=False) for row in lists.to_pylist()])
    cells = _number_cells(items.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(items.type):
        cells = _joined(['"', cells, '"'])
    rows = pc.binary_join(pa.LargeListArray.from_arrays(lists.offsets, cells), pa.scalar(", ", pa.large_string()))
    return Strings.from_arrow(_joined(["[", rows, "]"]))


def _header(window: Mapping[str, Cells]) -> list[str]:
    """A matrix `v` has the columns `v_0`, `v_1` and so on. A plain column of such a name gives way."""
    of_matrices = {
        name: [f"{name}_{number}" for number in range(math.prod(cells.shape[1:]))]
        for name, cells in window.items()
        if isinstance(cells, np.ndarray) and cells.ndim > 1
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


def _text_cells(texts: Strings, escape: bool, first_name: str | None) -> Any:
    """The header's first name is quoted too, so that no line is taken for a second header.

    A pattern is tried only where some text has a byte that it needs, since matching is slower than all the rest.
    """
    cells = texts.to_arrow()
    data = texts.data.tobytes()
    first_bytes = texts.data[texts.offsets[:-1][texts.sizes > 0]].tobytes()
    formulas = np.zeros(len(texts), bool)
    if _has_any(first_bytes, b"'=+-@\t\r"):
        formulas = texts.matching(_FORMULA)
    if formulas.any():
        formulas &= ~texts.matching(_SIGNED_NUMBER)
        if not escape:  # `convert` takes one apostrophe off, so a text that has its own still needs another
            formulas &= texts.matching(_AFTER_APOSTROPHE)
        cells = pc.if_else(formulas, _joined(["'", cells]), cells)
    quoted = formulas.copy()
    if first_name is not None:
        quoted |= np.asarray(pc.equal(cells, first_name))
    may_be_floats = b"." in data and _has_any(first_bytes, b"-0123456789")
    if may_be_floats or _has_any(first_bytes, b"#%/\xef") or _has_any(data, b' \t\n\f\r",;|'):
        quoted |= texts.matching(_NEEDS_QUOTES)
    if not quoted.any():
        return cells
    with_quotes = _joined(['"', pc.replace_substring(cells, '"', '""'), '"'])
    return pc.if_else(quoted, with_quotes, cells)


def _has_any(data: bytes, wanted: bytes) -> bool:
    return any(byte in data for byte in wanted)


def _number_cells(values: Array) -> Any:
    """For a flat array. A whole float keeps its point, so that it is read back as a float."""
    cells = as_arrow(values).cast(pa.large_string())
    if values.dtype.kind == "M":
        return pc.replace_substring(cells, " ", "T").fill_null("")
    if not is_float(values.dtype):
        return cells
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-"))
    if not is_whole.true_count:
        return cells
    return pc.if_else(is_whole, _joined([cells, ".0"]), cells)


def weight_cells(weights: Array) -> Array:
    """A weight is a number, so true is 1."""
    if weights.dtype == bool:
        return weights.view(np.uint8)
    return weights


def _joined_rows(values: Array, separator: str) -> Any:
    starts = np.arange(len(values) + 1) * math.prod(values.shape[1:])
    rows = pa.LargeListArray.from_arrays(starts, _number_cells(values.ravel()))
    return pc.binary_join(rows, pa.scalar(separator, pa.large_string()))


def as_lines(columns: Sequence[Any], separator: str, table_rows: int) -> memoryview:
    """Some of a table's rows. Each column is a flat array of numbers, or an Arrow array of finished cells."""
    if table_rows >= _KERNEL_FROM or "numba" in sys.modules:
        return _lines_by_kernel(columns, separator)
    parts = [part for column in columns for part in (separator, _as_cells(column))]
    return Strings.from_arrow(_joined([*parts[1:], "\n"])).data.data


def _as_cells(column: Any) -> Any:
    return _number_cells(column) if isinstance(column, np.ndarray) else column


def _is_integers(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "iu" and column.dtype != np.uint64


def _lines_by_kernel(columns: Sequence[Any], separator: str) -> memoryview:
    from gformat._formats.export.line_kernels import write_lines

    num_rows = len(columns[0])
    sources: list[Any] = [each if _is_integers(each) else Strings.from_arrow(_as_cells(each)) for each in columns]
    words = [as_int64(each.offsets if isinstance(each, Strings) else each) for each in sources]
    word_addresses = np.array([each.ctypes.data for each in words])
    text_addresses = np.array([each.data.ctypes.data if isinstance(each, Strings) else 0 for each in sources])
    sizes = [len(each.data) if isinstance(each, Strings) else num_rows * _INTEGER_BYTES for each in sources]
    out = np.empty(sum(sizes) + num_rows * len(columns), np.uint8)
    return out[: write_lines(word_addresses, text_addresses, num_rows, ord(separator), out)].data


def _joined(parts: Sequence[Any], separator: str = "") -> Any:
    """Row by row, of arrays of texts and of single texts."""
    arguments = [pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, separator)]
    return pc.binary_join_element_wise(*arguments)
