"""Arrow arrays as the ids, arrays and texts that the builder takes. Only this module decides what a null becomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._formats.arrow_arrays import (
    as_numpy,
    first_failing,
    from_bytes,
    from_numpy,
    is_bytes,
    is_list,
    is_null,
    is_string,
    plain,
    take_texts,
)
from gformat._formats.dates import NO_DATE
from gformat._formats.model import LONGEST_CATEGORY, KeyBatch, Lists
from gformat._formats.text.files import NEWLINE, NOT_UTF8, ZERO_BYTE_ADVICE
from gformat._formats.text.records import QUOTING_ADVICE
from gformat._formats.types.binary import binary_as_text
from gformat._formats.types.column import EXACT_IN_FLOAT64, Cells
from gformat._formats.types.from_text import parse
from gformat._runtime.arrays import Array, starts_of
from gformat._store.ragged import Ragged
from gformat._store.strings import Strings


def converted(arrays: Sequence[Any], cells: Cells) -> Any:
    """The values of one column, or the items of a matrix."""
    # The tokenizer's numbers come here where a column is stored as something else.
    arrays = [from_numpy(array).cast(pa.string()) if isinstance(array, np.ndarray) else array for array in arrays]
    if len(arrays) == 1:
        return _converted(arrays[0], cells)
    if cells.column.dtype is not None and len({array.type for array in arrays}) == 1:  # one call is faster than many
        return _converted(pa.concat_arrays(arrays), cells)
    count = cells.batch.num_rows
    return np.concatenate([_converted(array, cells._replace(first_item=n * count)) for n, array in enumerate(arrays)])


def _converted(array: Any, cells: Cells) -> Any:
    column = cells.column
    if column.is_required and array.null_count:
        raise cells.error(int(is_null(array).argmax()), "has no value")
    converters = {
        "id": _ids,
        "key": _keys,
        "category": _texts,
        "binary": _texts,
        "bytes": _texts,
        "list": _lists,
        "bool": _booleans,
        "bool category": _booleans,
        "date": _dates,
    }
    try:
        if is_bytes(array.type):
            is_short = pa.types.is_fixed_size_binary(array.type) and array.type.byte_width <= LONGEST_CATEGORY
            if column.kind == "bytes" or (column.kind == "binary" and not is_short):
                return _bytes(array)
            array = binary_as_text(array)
        if is_string(array.type):
            array = parse(array, cells)
        return converters.get(column.kind, _numbers)(array, cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise cells.error(0, f"cannot be read from here on: {error}") from None


def _is_number(kind: Any) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _texts(array: Any, cells: Cells) -> Strings:
    """A null is the empty text, whose code is -1."""
    if is_list(array.type):
        raise cells.error(0, f"has the type {array.type}, but must hold text")
    array = array.cast(pa.large_string())
    texts = Strings.from_arrow(array.fill_null("") if array.null_count else array)
    row = texts.first_invalid()
    if row is not None:
        raise cells.error(row, f"{texts.text(row)[:60]!r} {NOT_UTF8}")
    if cells.column.only and not (fits := texts.matching(cells.column.only)).all():
        raise cells.refusal(int(fits.argmin()), "the same in all rows")
    return texts


def _bytes(array: Any) -> Ragged:
    array = array.cast(pa.large_binary())
    rows = Strings.from_arrow((array.fill_null(b"") if array.null_count else array).view(pa.large_string()))
    return Ragged(rows.offsets, rows.data, "bytes")


def _lists(array: Any, cells: Cells) -> Array | Lists:
    """Lists of numbers whose type fixes their size are a matrix. Of the others, only the whole column tells."""
    if pa.types.is_null(array.type):
        array = pa.nulls(len(array), pa.list_(pa.null()))
    if not is_list(array.type):
        return _numbers(array, cells)
    items = plain(array.flatten())
    is_date = pa.types.is_timestamp(items.type) or pa.types.is_date(items.type)
    is_text = is_string(items.type) or is_bytes(items.type)
    if pa.types.is_fixed_size_list(array.type) and not (is_date or is_text):
        return _numbers(array, cells)
    offsets = starts_of(np.where(is_null(array), 0, as_numpy(pc.list_value_length(array))))
    unit = getattr(items.type, "unit", "ms") if is_date else ""
    values: Any
    if is_text:
        texts = binary_as_text(items) if is_bytes(items.type) else items
        values = Strings.from_arrow(texts.fill_null("") if texts.null_count else texts)
        if (item := values.first_invalid()) is not None:
            raise cells.error(int(offsets.searchsorted(item, "right")) - 1, f"{values.text(item)[:60]!r} {NOT_UTF8}")
    elif is_date:
        values = _dates(items, cells._replace(column=replace(cells.column, time_unit=unit)))
    else:
        may_fail = items.null_count or not _is_number(items.type) or pa.types.is_decimal(items.type)
        values = _dense(items, np.repeat(np.arange(len(array)), np.diff(offsets)) if may_fail else None, cells)
    return Lists(offsets, values, num_nulls=array.null_count, time_unit=unit)


def _ids(array: Any, cells: Cells) -> Array | Strings:
    kind = array.type
    if is_string(kind) or (pa.types.is_decimal(kind) and not kind.scale):
        texts = _texts(array, cells)
        if cells.column.written_ids and texts.data.min(initial=255) <= NEWLINE:
            _check_control_bytes(texts, cells)
        return texts
    if not _is_number(kind) and len(array):
        raise cells.error(0, f"has the type {kind}, but ids must be integers or text")
    return _numbers(array, cells)


def _check_control_bytes(texts: Strings, cells: Cells) -> None:
    """In delimited text, they are signs of damage or of a stray quote."""
    if 0 in texts.data:
        row = int(texts.offsets.searchsorted((texts.data == 0).argmax(), "right")) - 1
        raise cells.error(row, f"holds a zero byte; {ZERO_BYTE_ADVICE}")
    if cells.column.delimiter and NEWLINE in texts.data:
        has_delimiter = texts.matching(rf"(?s:.*\Q{cells.column.delimiter}\E.*)")
        for row in np.flatnonzero(has_delimiter & texts.matching(r"(?s:.*\n.*)"))[:1].tolist():
            count = texts.text(row).count("\n") + 1
            raise cells.error(row, f"in quotes spans {count} lines; {QUOTING_ADVICE}, and else --quoting")


def _keys(array: Any, cells: Cells) -> KeyBatch:
    """The values of a foreign key, with 0 for a null. NaN and the empty text are nulls too."""
    present = ~as_numpy(array.is_null(nan_is_null=True))
    if is_string(array.type):
        present &= as_numpy(pc.binary_length(array)) > 0
    if not present.any():
        return KeyBatch(np.zeros(len(present), np.int64), present)
    if not present.all() and (is_string(array.type) or _is_number(array.type)):
        array = pc.if_else(from_numpy(present), array, from_bytes([b"0"]).cast(array.type)[0])
    return KeyBatch(_ids(array, cells), present)


def _booleans(array: Any, cells: Cells) -> Array | Strings:
    """A batch with a null gives categories, which makes categories of the whole column."""
    if cells.column.kind == "bool":
        if not array.null_count:
            return as_numpy(array.cast(pa.bool_()))
        cells.note("has nulls, so it is stored as categories, with the code -1 for a null")
    codes = np.where(is_null(array), 2, as_numpy(array.cast(pa.bool_())))
    return take_texts(from_bytes([b"false", b"true", b""]), codes)


def _dates(array: Any, cells: Cells) -> Array:
    counts = array.cast(pa.timestamp(cells.column.time_unit, getattr(array.type, "tz", None))).cast(pa.int64())
    if not counts.null_count:
        return as_numpy(counts)
    cells.note("has nulls; a missing date is stored as the smallest int64, which NumPy reads as NaT")
    return np.where(is_null(counts), NO_DATE, as_numpy(counts))


def _numbers(array: Any, cells: Cells) -> Array:
    """A null is NaN, as pandas means it, and a null in place of a list is a row of NaN."""
    if isinstance(array.type, pa.FixedShapeTensorType):
        tensor = array.type
        axes = [axis + 1 for axis in tensor.permutation or range(len(tensor.shape))]
        return _numbers(array.storage, cells).reshape(len(array), *tensor.shape).transpose(0, *axes)
    rows = np.flatnonzero(~is_null(array)) if is_list(array.type) else None
    if rows is None or not array.null_count:
        return _dense(array, rows, cells)
    present = _dense(array.drop_null(), rows, cells)
    shape = present.shape[1:] if len(rows) else cells.column.row_shape()
    if present.dtype.kind != "f":
        _check_exact(present, rows, cells)
    values = np.full((len(array), *shape), np.nan, present.dtype if present.dtype.kind == "f" else np.float64)
    if len(rows):
        values[rows] = present
    cells.note("has nulls, which are rows of NaN")
    return values


def _dense(array: Any, rows: Array | None, cells: Cells) -> Array:
    """For lists, which have no null at the top, `rows` says where in the batch each one was."""
    shape = [len(array)]
    stored_type = array.type
    while is_list(array.type):
        shape.append(_list_size(array, rows, cells))
        array = plain(array.flatten())
    kind = array.type
    if pa.types.is_decimal(kind):
        array = _from_decimals(array, rows, cells)
    elif pa.types.is_boolean(kind) and array.null_count:
        array = array.cast(pa.float64())
    elif not _is_number(kind) and not pa.types.is_boolean(kind):
        if shape[0] and not pa.types.is_null(kind):
            raise cells.error(0, f"has the type {stored_type}, but must hold numbers")
        array = pa.nulls(len(array), pa.float64())
    values = as_numpy(array)
    if array.null_count:
        missing = is_null(array)
        if values.dtype.kind != "f":
            _check_exact(np.where(missing, 0, values), rows, cells)
            if cells.column.dtype is None or cells.column.dtype.kind != "f":
                cells.note("has nulls, which made its integers floats, with NaN for a null")
        values = np.where(missing, np.nan, values)
    return values.reshape(shape)


def _from_decimals(array: Any, rows: Array | None, cells: Cells) -> Any:
    if array.type.scale:
        return array.cast(pa.float64())
    try:
        return array.cast(pa.int64())
    except pa.ArrowInvalid:
        is_bad = np.arange(len(array)) == first_failing(lambda part: part.cast(pa.int64()), array)
        raise cells.refusal(_first_row(is_bad, rows), "an integer that int64 holds") from None


def _list_size(lists: Any, rows: Array | None, cells: Cells) -> int:
    if lists.null_count:
        raise cells.error(_first_row(is_null(lists), rows), "has a list with a null")
    if pa.types.is_fixed_size_list(lists.type):
        return lists.type.list_size
    if not len(lists):
        return 0
    sizes = as_numpy(lists.value_lengths())
    differs = sizes != sizes[0]
    if differs.any():
        raise cells.error(_first_row(differs, rows), f"has lists of {sizes[0]} and {sizes[differs][0]} items")
    return int(sizes[0])


def _first_row(marked: Array, rows: Array | None) -> int:
    """The row of the first marked value, where each of `rows` has equally many."""
    first = int(marked.argmax())
    return first if rows is None else int(rows[first * len(rows) // marked.size])


def _check_exact(integers: Array, rows: Array | None, cells: Cells) -> None:
    if integers.itemsize < 8:
        return
    is_large = integers > EXACT_IN_FLOAT64
    if integers.dtype.kind == "i":
        is_large |= integers < -EXACT_IN_FLOAT64
    if is_large.any():
        raise cells.error(
            _first_row(is_large, rows), "has nulls, and integers above 2^53, which no dtype holds together"
        )
