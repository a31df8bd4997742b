"""Makes the columns of the base and the new values of the same names fit each other, for nodes and edges alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from gformat._builder.columns.categories import continue_categories
from gformat._builder.columns.values import TIME, cast_floats, common_dtype, finest_unit, in_unit, widened
from gformat._formats.dates import NO_DATE
from gformat._formats.model import DATA, Meaning
from gformat._runtime.arrays import is_float
from gformat._tasks.chain import Chain, Records, filled
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError

FILLING = "-1 for a category or an integer, NaT for a date, and else zeros"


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
        old = base.get(name, Meaning()).categories
        if old is not None and meaning.categories is not None:
            new[name], categories = continue_categories(workspace, old, new[name], meaning.categories, _shown(name))
            meanings[name] = replace(meaning, categories=categories)


def match_column(
    name: str, old: Sequence[Records], old_meaning: Meaning, new: Records, meaning: Meaning, feature_dtype: str | None
) -> Meaning:
    """Puts a column in one dtype and one unit, in `new` and in each copy of the old rows. It follows `keep_codes`."""
    what = _shown(name)
    old_shape = old[0][name].row_shape
    if old_shape != new[name].row_shape:
        raise InputError(f"{what} has rows of the shape {old_shape}, but its new rows have {new[name].row_shape}")
    if _content(old_meaning) != _content(meaning):
        raise InputError(
            f"{what} holds {_content(old_meaning)}, but its new values are {_content(meaning)}; "
            "text is typed by what it looks like, while Parquet keeps its types"
        )
    unit = finest_unit([old_meaning.time_unit, meaning.time_unit])
    for records in old:
        records[name] = in_unit(records[name], old_meaning.time_unit, unit, what)
    new[name] = in_unit(new[name], meaning.time_unit, unit, what)

    # Floats keep their dtype, since a model was trained on it. Times are not rounded, since their order would change.
    dtype = old[0][name].dtype
    if is_float(dtype) and name != TIME and not feature_dtype and new[name].dtype != dtype:
        new[name] = new[name].apply(partial(cast_floats, dtype, name.removeprefix(DATA)), dtype)
    dtype = common_dtype([dtype, new[name].dtype])
    for records in (*old, new):
        records[name] = widened(records[name], dtype, what)
    return Meaning(meaning.categories, unit, old_meaning.quantization, old_meaning.is_time or meaning.is_time)


def _shown(name: str) -> str:
    return f"the column {name.removeprefix(DATA)!r}"


def _content(meaning: Meaning) -> str:
    if meaning.categories is not None:
        return "categories"
    if meaning.time_unit:
        return "dates"
    return "numbers"
