"""Joins the batches of weights and data into whole columns. Only this module decides which kind each has.

Texts and bytes become categories if they are few and short, and lists become a matrix if they have one length. The rest
are ragged. `--column-type` overrides that, and so does the kind that a column has in the file that grows.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._builder.columns.categories import encode_categories
from gformat._builder.columns.multihot import multihot_column
from gformat._builder.columns.ragged import (
    RaggedBatch,
    are_categories,
    as_categories,
    as_lists,
    join_runs,
    kind_of,
    require_text,
    reshaped,
    split_texts,
)
from gformat._builder.ids.batches import TextIds
from gformat._builder.options import QUANTIZED_BITS
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import DataOwner
from gformat._builder.records.relations import EdgeList
from gformat._container.dtypes import dtype_named
from gformat._container.header import TIME_UNITS
from gformat._formats.dates import NO_DATE
from gformat._formats.model import DATA, Items, Meaning
from gformat._runtime.arrays import Array, DType, checked_cast, is_float
from gformat._runtime.messages import nearest
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Lazy, Records
from gformat._tasks.runs import read_runs
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError, UsageError

TIME = DATA + "time"
_TIME_OR_TARGET = re.compile(r"time|(?i:(?:.*_)?(?:y|labels?|targets?)|(?:y|label|target)_.*)")

_log = logging.getLogger("gformat")


class ColumnTypes(NamedTuple):
    """What decides the kinds of some columns, beside their values."""

    code_dtype: str
    asked: Mapping[str, str] | None  # by `--column-type`
    base: Mapping[str, Meaning]


def value_columns(
    workspace: Workspace, sources: Sequence[Loaded], types: ColumnTypes
) -> tuple[Records, dict[str, Meaning]]:
    """The values of some sources in turn, with texts as codes. It takes them out of the sources."""
    filled = [loaded for loaded in sources if loaded.count]
    if not filled:  # then the first source that has an empty batch tells the dtypes
        filled = [loaded for loaded in sources if loaded.id_batches or loaded.values][:1]
    if not filled:
        return {}, {}
    first = filled[0]
    for loaded in filled:
        differing = loaded.values.keys() ^ first.values.keys()
        if differing:
            raise InputError(
                f"{first.source.name} and {loaded.source.name} have different columns: "
                f"only one has {min(differing).removeprefix(DATA)!r}"
            )
    columns = {}
    meanings = {}
    for name in list(first.values):
        columns[name], meanings[name] = _column(workspace, filled, name, types)
    return columns, meanings


def table_columns(workspace: Workspace, table: Loaded, types: ColumnTypes) -> tuple[Records, dict[str, Meaning]]:
    """The values of a table, and of those beside it. Matrices of one name are put side by side."""
    slabs: dict[str, list[Chain]] = {}
    meanings: dict[str, Meaning] = {}
    for loaded in (table, *table.beside):
        own_columns, own_meanings = value_columns(workspace, [loaded], types)
        meanings |= own_meanings
        for name, column in own_columns.items():
            slabs.setdefault(name, []).append(column)
    return {name: _side_by_side(chains, _describe(table, name)) for name, chains in slabs.items()}, meanings


def _describe(loaded: Loaded, name: str) -> str:
    return f"{loaded.source.name}: the column {name.removeprefix(DATA)!r}"


def _column(workspace: Workspace, sources: Sequence[Loaded], name: str, types: ColumnTypes) -> tuple[Chain, Meaning]:
    what = _describe(sources[0], name)
    batches = [loaded.values.pop(name) for loaded in sources]
    parts = [part for own in batches for part in own]
    if any(isinstance(part, TextIds) for part in parts):
        parts = list(map(_booleans_as_texts, parts))
    short = name.removeprefix(DATA) if name.startswith(DATA) else None
    units = [loaded.source.time_units.get(short, "") for loaded in sources]
    stored = [loaded.source.meanings.get(name, Meaning()) for loaded in sources]
    are_texts = {kind_of(part) in ("text", "bytes") for part in parts}
    if any(units) != all(units) or len(are_texts) > 1 or not all(_same_codes(stored[0], each) for each in stored[1:]):
        raise InputError(f"{what} holds different things in different inputs: numbers, dates, lists or text")
    meaning = replace(stored[0], time_unit=finest_unit(units))
    if len(set(units)) > 1:
        parts = [in_unit(join_numbers(own, what), unit, meaning.time_unit, what) for own, unit in zip(batches, units)]
        return parts[0].like(parts).astype(np.int64), meaning

    old = types.base.get(name, Meaning())
    shown = next((loaded.source.column_types[short] for loaded in sources if short in loaded.source.column_types), None)
    column_type = (types.asked or {}).get(short) or old.column_type or shown  # type: ignore[arg-type]
    if are_texts.pop():
        if column_type not in ("list", "multihot"):
            return _text_column(workspace, parts, column_type, types.code_dtype, what)
        are_words = column_type == "multihot" or (old.items is not None and old.items.meaning.categories is not None)
        parts = split_texts(workspace, parts, are_words, what)
    if column_type not in ("list", "multihot"):
        matrices = _as_matrices(parts, what)
        if matrices is not None:
            return join_numbers(matrices, what), meaning
    elif column_type == "multihot" and all(kind_of(part) == "numbers" and is_float(part.dtype) for part in parts):
        return join_numbers(parts, what), replace(meaning, multihot=meaning.multihot or old.multihot)
    runs, items = _list_column(workspace, list(map(as_lists, parts)), meaning, types.code_dtype, what)
    if column_type == "multihot":
        return multihot_column(workspace, runs, items, what)
    return runs, Meaning(items=items)


def _text_column(
    workspace: Workspace, parts: list[Any], column_type: str | None, code_dtype: Any, what: str
) -> tuple[Chain, Meaning]:
    if column_type == "category" or (column_type is None and are_categories(workspace, parts)):
        codes, categories = encode_categories(workspace, as_categories(workspace, parts, what), code_dtype)
        return codes, Meaning(categories)
    if column_type == "text":
        require_text(workspace, parts, what)
    runs, values = join_runs(parts)
    kind = column_type or ("bytes" if "bytes" in map(kind_of, parts) else "text")
    return runs, Meaning(items=Items(kind, Chain(values, np.uint8), Meaning()))


def _list_column(
    workspace: Workspace, parts: list[RaggedBatch], meaning: Meaning, code_dtype: Any, what: str
) -> tuple[Chain, Items]:
    """`meaning` is that of the items, where they come from a `.gf` file."""
    runs, values = join_runs(parts)
    filled = [(each, part.time_unit) for each, part in zip(values, parts) if len(each)]
    filled = filled or [(values[0], parts[0].time_unit)]  # lists that are all empty tell the least about their items
    if len({(kind_of(each), bool(unit)) for each, unit in filled}) > 1:
        raise InputError(f"{what} has lists of different things: numbers, dates or text")
    values = [each for each, _ in filled]
    if kind_of(values[0]) != "numbers":
        codes, meaning = _text_column(workspace, values, "category", code_dtype, what)
        return runs, Items("list", codes, meaning)
    finest = finest_unit(unit for _, unit in filled)
    values = [in_unit(join_numbers([each], what), unit, finest, what) for each, unit in filled]
    return runs, Items("list", join_numbers(values, what), Meaning(meaning.categories, finest or meaning.time_unit))


def _as_matrices(parts: list[Any], what: str) -> list[Any] | None:
    """Arrays as they are, and lists of numbers as matrices if all have one length. A null is a row of NaN."""
    lists = [part for part in parts if isinstance(part, RaggedBatch)]
    if not lists:
        return parts
    if any(part.length is None or part.time_unit or kind_of(part.items) != "numbers" for part in lists):
        return None
    shapes = {(part.length, *part.items.shape[1:]) for part in lists if part.length}
    has_empty = any(not part.length and part.num_nulls < len(part) for part in lists)
    if len(shapes) + has_empty > 1 or (has_empty and any(part.num_nulls for part in lists)):
        return None
    shape = next(iter(shapes), (0,) if has_empty else ())
    if any(part.num_nulls for part in lists):
        _log.info("%s has nulls, which are rows of NaN", what)
    dtype = common_dtype([part.items.dtype for part in lists if part.length] or [lists[0].items.dtype])
    return [_as_matrix(part, shape, dtype, what) if isinstance(part, RaggedBatch) else part for part in parts]


def _as_matrix(lists: RaggedBatch, shape: tuple[Any, ...], dtype: DType, what: str) -> Any:
    if not lists.num_nulls:
        return reshaped(lists.items, (len(lists), *shape))
    dtype = dtype if is_float(dtype) else np.dtype(np.float64)
    runs, _ = join_runs([lists])
    values = widened(join_numbers([lists.items], what), dtype, what)
    return Chain([Lazy(runs, partial(_with_nan_rows, values, shape))], dtype, shape)


def _with_nan_rows(values: Chain, shape: tuple[int, ...], runs: Array) -> Array:
    matrix = np.full((len(runs), *shape), np.nan, values.dtype)
    lists = read_runs(values, runs)
    if len(lists.data):
        matrix[lists.sizes > 0] = lists.data.reshape(-1, *shape)
    return matrix


def require_column_types(asked: Mapping[str, str] | None, owners: Sequence[DataOwner | EdgeList]) -> None:
    """Refuses a `--column-type` that was not followed."""
    types = [
        (name.removeprefix(DATA), each.column_type)
        for own in owners
        for name, each in own.meanings.items()
        if DATA in name
    ]
    for name, column_type in (asked or {}).items():
        found = {own_type for own_name, own_type in types if own_name == name}
        if not found:
            raise UsageError(f"--column-type names {name!r}, but the data is {nearest(name, dict(types))}")
        if found != {column_type}:
            held = (found - {column_type}).pop() or "numbers"
            raise UsageError(f"the column {name!r} is stored as {held}, and cannot become {column_type} here")


def _same_codes(first: Meaning, second: Meaning) -> bool:
    if first.categories is None or second.categories is None:
        return first.categories is second.categories
    return np.array_equal(first.categories, second.categories)


def _booleans_as_texts(part: Any) -> Any:
    """A reader gives texts for a batch of booleans that has nulls, so the batches without nulls need texts too."""
    if kind_of(part) != "numbers" or part.dtype != bool or part.shape[1:]:
        return part
    return TextIds("text", Strings.from_objects(["false", "true"]), Chain([part], bool).astype(np.int32))


def join_numbers(parts: Sequence[Any], what: str) -> Chain:
    """Arrays in turn, in a dtype that holds them all."""
    shapes = {part.shape[1:] for part in parts}
    if len(shapes) > 1:
        raise InputError(f"{what} has rows of different shapes: {sorted(shapes)}")
    shape = shapes.pop()
    dtype = common_dtype([part.dtype for part in parts])
    chains = [widened(Chain([part], part.dtype, shape), dtype, what) for part in parts]
    return Chain((part for chain in chains for part in chain.parts), dtype, shape)


def common_dtype(dtypes: Sequence[DType]) -> DType:
    if len(set(dtypes)) == 1:
        return dtypes[0]
    return np.result_type(*(np.float32 if dtype.name == "bfloat16" else dtype for dtype in set(dtypes)))


def widened(column: Chain, dtype: DType, what: str) -> Chain:
    """The column in a dtype that is at least as wide. It fails, when it is read, where that would round a value."""
    if column.dtype == dtype:
        return column
    return column.apply(partial(_widen, dtype, what), dtype)


def _widen(dtype: DType, what: str, values: Array) -> Array:
    to_floats = is_float(dtype) and values.dtype.kind in "iu"
    if to_floats and values.size and max(int(values.max()), -int(values.min())) > 2**53:
        raise InputError(f"{what} mixes fractions with integers above 2^53, which no dtype holds exactly")
    return values.astype(dtype)


def _side_by_side(slabs: list[Chain], what: str) -> Chain:
    if len(slabs) == 1:
        return slabs[0]
    dtype = common_dtype([slab.dtype for slab in slabs])
    width = sum(slab.row_shape[0] for slab in slabs)
    return Chain([_Matrix([widened(slab, dtype, what) for slab in slabs])], dtype, (width,))


@dataclass(frozen=True)
class _Matrix:
    """A part of a chain whose columns lie in several slabs."""

    slabs: list[Chain]

    def __len__(self) -> int:
        return len(self.slabs[0])

    def __getitem__(self, rows: slice) -> _Matrix:
        return _Matrix([slab[rows] for slab in self.slabs])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.concatenate([slab.read() for slab in self.slabs], axis=1, dtype=dtype)


def finest_unit(units: Iterable[str]) -> str:
    """The time unit in which all the others can be said exactly. Numbers that are no dates have the unit ""."""
    return max(units, key=("", *TIME_UNITS).index)


def in_unit(times: Chain, unit: str, finer: str, what: str) -> Chain:
    if unit == finer:
        return times
    factor = 1000 ** (TIME_UNITS.index(finer) - TIME_UNITS.index(unit))
    return times.apply(partial(_scale_times, factor, f"{what} mixes dates in {unit} and {finer}"), np.int64)


def _scale_times(factor: int, problem: str, times: Array) -> Array:
    times = times.astype(np.int64)
    is_date = times != NO_DATE
    if (np.abs(times[is_date]) > np.iinfo(np.int64).max // factor).any():
        raise InputError(f"{problem}, and one lies too far from 1970 for the finer unit")
    return np.where(is_date, times * factor, NO_DATE)


def is_feature(key: str) -> bool:
    """Times and targets would lose their meaning if they were rounded."""
    return key.startswith(DATA) and not _TIME_OR_TARGET.fullmatch(key.removeprefix(DATA))


def cast_features(workspace: Workspace, copies: Sequence[Records], name: str | None) -> None:
    """Casts the features that are floats, alike in each of some records with the same columns."""
    if not name:
        return
    dtype = dtype_named("float32" if name in QUANTIZED_BITS else name)  # quantizing comes last
    for key, chain in copies[0].items():
        if not is_feature(key) or not is_float(chain.dtype) or chain.dtype == dtype:
            continue
        whole = chain.like(records[key] for records in copies)
        if chain.dtype != np.float64 or not workspace.run("plan", _are_integers_with_nulls, whole):
            for records in copies:
                records[key] = records[key].apply(partial(cast_floats, dtype, key.removeprefix(DATA)), dtype)


def _are_integers_with_nulls(values: Chain, spill: Spill) -> bool:
    """Those are float64 only for the sake of NaN."""
    has_nulls = False
    for window in values.windows():
        if (window > np.floor(window)).any():
            return False
        has_nulls |= bool(np.isnan(window).any())
    return has_nulls


def cast_floats(dtype: DType, name: str, values: Array) -> Array:
    result, bad = checked_cast(values, dtype)
    if bad.any():
        raise InputError(f"the value {values[bad][0]} of {name!r} is too large for {dtype}; choose a wider dtype")
    return result
