"""Makes a column of an earlier file and the new values of the same name one column."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gformat._builder.columns.labels import continue_labels
from gformat._builder.columns.values import TIME, cast_floats, common_dtype, finest_unit, in_unit, widened
from gformat._formats.model import DATA, Meaning
from gformat._runtime.arrays import DType, is_float
from gformat._tasks.chain import Chain, Records
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError


class GrownColumn(NamedTuple):
    old: list[Chain]  # as in each layout
    new: Chain
    meaning: Meaning


def keep_codes(
    workspace: Workspace, columns: Records, meanings: dict[str, Meaning], earlier: dict[str, Meaning]
) -> None:
    """Changes the columns with labels so that those which an earlier file had keep their codes."""
    for name, meaning in meanings.items():
        old_labels = earlier.get(name, Meaning()).labels
        if old_labels is not None and meaning.labels is not None:
            columns[name], labels = continue_labels(workspace, old_labels, columns[name], meaning.labels, _shown(name))
            meanings[name] = replace(meaning, labels=labels)


def grow_column(
    name: str, old: list[Chain], old_meaning: Meaning, new: Chain, new_meaning: Meaning, feature_dtype: str | None
) -> GrownColumn:
    """Both in one dtype and one unit. The new codes must have passed `keep_codes`."""
    what = _shown(name)
    model, *_ = old
    if model.row_shape != new.row_shape:
        raise InputError(f"{what} has rows of the shape {model.row_shape}, but its new rows have {new.row_shape}")
    if _content(old_meaning) != _content(new_meaning):
        raise InputError(
            f"{what} holds {_content(old_meaning)}, but its new values are {_content(new_meaning)}; "
            "text is typed by what it looks like, while Parquet keeps its types"
        )
    unit = finest_unit([old_meaning.time_unit, new_meaning.time_unit])
    old = [in_unit(chain, old_meaning.time_unit, unit, what) for chain in old]
    model, *_ = old
    new = in_unit(new, new_meaning.time_unit, unit, what)

    dtype = common_dtype([model.dtype, new.dtype])
    if _keeps_dtype(name, model.dtype) and not feature_dtype:
        dtype = model.dtype
        new = new.apply(partial(cast_floats, dtype, name.removeprefix(DATA)), dtype)
    meaning = Meaning(new_meaning.labels, unit, old_meaning.quantization)
    return GrownColumn([widened(chain, dtype, what) for chain in old], widened(new, dtype, what), meaning)


def _keeps_dtype(name: str, dtype: DType) -> bool:
    """A model was trained on features of one dtype. Times are not rounded, since their order would change."""
    return is_float(dtype) and name != TIME


def _shown(name: str) -> str:
    return f"the column {name.removeprefix(DATA)!r}"


def _content(meaning: Meaning) -> str:
    if meaning.labels is not None:
        return "labels"
    if meaning.time_unit:
        return "dates"
    return "numbers"
