"""Records of Python values as an Arrow table. Each value is kept: what fits no column's type becomes its JSON."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._formats.options import ReadOptions
from gformat._formats.read.arrow import column_kind
from gformat._formats.read.table import InputTable
from gformat._formats.types.column import excluding
from gformat._runtime.arrays import as_array
from gformat.errors import InputError

MAX_DEPTH = 32  # of attributes within attributes
MAX_CELLS = 1 << 28  # rows times attributes, which sparse attributes can make far more than the text has
_PLAIN = {bool, int, float, str}

Record = dict[str, Any]


def as_table(file: str, records: Sequence[Record], ids: Sequence[str], options: ReadOptions) -> Any:
    """A column for each key, starting with `ids`. A record that lacks a key has a null."""
    flat = [_flattened(file, record) for record in records]
    names = list(dict.fromkeys([*ids, *(name for record in flat for name in record)]))
    if len(names) * len(flat) > MAX_CELLS:
        raise InputError(
            f"{file} has {len(names)} attributes on {len(flat)} items, above the limit of {MAX_CELLS} cells"
        )
    columns = {}
    for name in names:
        values = [record.get(name) for record in flat]
        if name in ids and any(isinstance(value, list) for value in values):
            raise InputError(f"{file}: an id must be an integer or text, but one is a list")
        try:
            columns[name] = _column(values)
        except UnicodeError as error:
            raise InputError(f"{file} has text that is not valid Unicode: {error}") from None
        except (TypeError, ValueError, RecursionError) as error:
            if is_wanted(name, options):
                raise InputError(f"{file}: {name!r} cannot be stored: {error}; {excluding(name)}") from None
            columns[name] = pa.nulls(len(values))
    return pa.table(columns)


def is_wanted(name: str, options: ReadOptions) -> bool:
    """Whether the options keep data of this name."""
    table = InputTable("", [name], ["other"])
    is_listed = table.listed(options.columns) if options.columns else options.keep_columns
    return bool(is_listed) and not table.excluded(options)


def _flattened(file: str, record: Mapping[str, Any], prefix: str = "", depth: int = 0) -> Record:
    if depth > MAX_DEPTH:
        raise InputError(f"{file} has attributes that are nested deeper than the limit of {MAX_DEPTH}")
    flat: Record = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(file, value, f"{prefix}{name}.", depth + 1)
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def _column(values: list[Any]) -> Any:
    if not values:
        return pa.array([], pa.int64())
    types = set(map(type, values)) - {type(None)}
    if not types <= _PLAIN:
        with contextlib.suppress(ValueError, InputError, pa.ArrowException):
            return _vectors(values)
        values = list(map(_as_python, values))
        types = set(map(type, values)) - {type(None)}
    typed = values
    if list in types:
        typed = [value if isinstance(value, (list, type(None))) else [value] for value in values]
        types = {type(item) for items in typed for item in items or ()} - {type(None)}
    if len(types) < 2 or types == {int, float}:
        with contextlib.suppress(pa.ArrowException, OverflowError):
            array = pa.array(typed)
            item = getattr(array.type, "value_type", array.type)
            if column_kind(item) not in ("list", "other"):
                return array
    texts = [value if isinstance(value, (str, type(None))) else _as_json(value) for value in values]
    return pa.array(texts)


def as_metadata(attributes: Mapping[Any, Any]) -> dict[str, str]:
    """The attributes of a whole graph. What is no text is kept as its JSON, or else as it prints."""
    texts = {}
    for key, value in attributes.items():
        try:
            texts[str(key)] = value if isinstance(value, str) else _as_json(value)
        except (TypeError, ValueError):
            texts[str(key)] = str(value)
    return texts


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_item)


def _item(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"it has a {type(value).__name__}")
    return value.tolist()


def _as_python(value: Any) -> Any:
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    if isinstance(value, tuple):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, np.datetime64) else value


def _vectors(values: list[Any]) -> Any:
    """Arrays or NumPy's numbers of one shape keep their dtype. Raises ValueError for anything else."""
    is_missing = np.array([value is None for value in values])
    present = [value for value in values if value is not None]
    stacked = np.stack([as_array(value) for value in present])
    is_exact = all(hasattr(value, "dtype") for value in present) or stacked.tolist() == present
    if stacked.dtype.kind not in "biufM" or not stacked.size or not is_exact:
        raise ValueError("no vectors")
    array = pa.array(stacked.ravel())
    for size in stacked.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array.take(pa.array((~is_missing).cumsum() - 1, mask=is_missing))
