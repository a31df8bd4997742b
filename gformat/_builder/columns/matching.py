"""Makes the columns of the base and the new values of the same names fit each other, for nodes and edges alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gformat._builder.columns.categories import continue_categories
from gformat._builder.columns.multihot import with_columns
from gformat._builder.columns.values import TIME, cast_floats, common_dtype, finest_unit, in_unit, is_feature, widened
from gformat._formats.dates import NO_DATE
from gformat._formats.model import DATA, Items, Meaning
from gformat._formats.types.values import narrowed
from gformat._runtime.arrays import Array, is_float
from gformat._tasks.chain import Chain, Records, filled
from gformat._tasks.runs import moved_runs
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError

FILLING = "-1 for a category or an integer, NaT for a date, an empty text or list, and else zeros"
_CONTENTS = {"category": "categories", "list": "lists"}


def fill_rows(column: Chain, meaning: Meaning, count: int) -> Chain:
    """What `--missing-ids fill` gives."""
    if meaning.time_unit and column.dtype == "int64":
        return filled(column, count, NO_DATE)
    if column.dtype.kind == "i" and not column.row_shape:
        return filled(column, count, -1)
    return filled(column, count, 0)


def keep_codes(workspace: Workspace, new: Records, meanings: dict[str, Meaning], base: Mapping[str, Meaning]) -> None:
    """Changes the new columns of categories so that those which the base has keep their codes."""
    for name, meaning in meanings.items():
        new[name], meanings[name] = _with_old_codes(workspace, name, new[name], meaning, base.get(name, Meaning()))


def _with_old_codes(
    workspace: Workspace, name: str, column: Chain, meaning: Meaning, old: Meaning
) -> tuple[Chain, Meaning]:
    if old.items is not None and meaning.items is not None:
        values, own = _with_old_codes(workspace, name, meaning.items.values, meaning.items.meaning, old.items.meaning)
        return column, Meaning(items=Items(meaning.items.kind, values, own))
    if old.categories is None or meaning.categories is None:
        return column, meaning
    column, categories = continue_categories(workspace, old.categories, column, meaning.categories, _shown(name))
    return column, replace(meaning, categories=categories)


def match_column(
    name: str, old: Sequence[Records], old_meaning: Meaning, new: Records, meaning: Meaning, feature_dtype: str | None
) -> Meaning:
    """Puts a column in one dtype and one unit, in `new` and in each copy of the old rows. It follows `keep_codes`."""
    what = _shown(name)
    if _content(old_meaning) != _content(meaning):
        advice = "text is typed by what it looks like, while Parquet keeps its types"
        if meaning.items is not None or meaning.multihot is not None:
            advice = "a column keeps its kind, so first convert the file alone with --column-type"
        raise InputError(f"{what} holds {_content(old_meaning)}, but its new values are {_content(meaning)}; {advice}")
    if old_meaning.items is not None and meaning.items is not None:
        return Meaning(items=_match_items(name, old_meaning.items, new, meaning.items))
    multihot = None
    if old_meaning.multihot is not None and meaning.multihot is not None:
        multihot = tuple(dict.fromkeys([*old_meaning.multihot, *meaning.multihot]))
        for records in old:
            records[name] = with_columns(records[name], old_meaning.multihot, multihot)
        new[name] = with_columns(new[name], meaning.multihot, multihot)
    old_shape = old[0][name].row_shape
    if old_shape != new[name].row_shape:
        raise InputError(f"{what} has rows of the shape {old_shape}, but its new rows have {new[name].row_shape}")
    unit = finest_unit([old_meaning.time_unit, meaning.time_unit])
    for records in old:
        records[name] = in_unit(records[name], old_meaning.time_unit, unit, what)
    new[name] = in_unit(new[name], meaning.time_unit, unit, what)

    # Floats keep their dtype, since a model was trained on it. Times are not rounded, since their order would change.
    dtype = old[0][name].dtype
    if name == "weights" and dtype == np.float32 and new[name].dtype != dtype:
        new[name] = new[name].apply(_narrow_weights, dtype)
    if is_float(dtype) and name != TIME and not (feature_dtype and is_feature(name)) and new[name].dtype != dtype:
        new[name] = new[name].apply(partial(cast_floats, dtype, name.removeprefix(DATA)), dtype)
    dtype = common_dtype([dtype, new[name].dtype])
    for records in (*old, new):
        records[name] = widened(records[name], dtype, what)
    return Meaning(
        meaning.categories, unit, old_meaning.quantization, old_meaning.is_time or meaning.is_time, multihot=multihot
    )


def _match_items(name: str, old: Items, new: Records, items: Items) -> Items:
    """The new values follow the old ones."""
    if items is old or not len(items.values):
        return old
    if not len(old.values):
        return items
    old_values = {name: old.values}
    values = {name: items.values}
    meaning = match_column(name, [old_values], old.meaning, values, items.meaning, None)
    new[name] = moved_runs(new[name], len(old.values))
    return Items(old.kind, values[name].like([*old_values[name].parts, *values[name].parts]), meaning)


def _narrow_weights(weights: Array) -> Array:
    result = narrowed(weights)
    if result.dtype != np.float32:
        raise InputError(
            "the file's weights are float32, which would change some of the new ones; "
            "pass --weight-dtype float64, or --weight-dtype float32 to round them"
        )
    return result


def _shown(name: str) -> str:
    return f"the column {name.removeprefix(DATA)!r}"


def _content(meaning: Meaning) -> str:
    if meaning.column_type:
        return _CONTENTS.get(meaning.column_type, meaning.column_type)
    if meaning.time_unit:
        return "dates"
    return "numbers"
