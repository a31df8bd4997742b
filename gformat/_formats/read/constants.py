"""The columns that a file has beside those it stores: the keys of Hive folders, and what a Delta table's log adds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from gformat._formats.arrow_arrays import is_string
from gformat._formats.batches import Batch, Part, Wanted
from gformat._formats.read.arrow import column_kind
from gformat._formats.read.table import InputTable


def with_constants(table: InputTable, constants: Mapping[str, Any]) -> InputTable:
    """Each value is an Arrow scalar, or what makes one."""
    header = table.header or [table.data_name(column) for column in table.columns]
    stored = {name.partition(".")[0] for name in header}.union(header)
    names = [name for name in constants if name not in stored]
    added = {index: _scalar(constants[name]) for index, name in enumerate(names, len(header))}
    kinds = {index: column_kind(value.type) for index, value in added.items()}

    def sample(column: int) -> Sequence[str]:
        if column not in added:
            return table.sample(column)
        return [str(added[column]) if added[column].is_valid else ""] * len(table.sample(0))

    return replace(
        table,
        header=[*header, *names],
        kinds=[*table.kinds, *kinds.values()],
        sample=sample,
        parts=[partial(_batches, part, added) for part in table.parts],
        unsplit=table.unsplit and partial(_batches, table.unsplit, added),
        frame=table.frame._replace(keys=names),
        strings={*table.strings, *(index for index in added if kinds[index] == "text")},
        time_units={
            **table.time_units,
            **{n: getattr(added[n].type, "unit", "ms") for n in added if kinds[n] == "date"},
        },
    )


def _scalar(value: Any) -> Any:
    if isinstance(value, pa.Scalar):
        return value.cast(pa.large_string()) if is_string(value.type) else value
    return pa.scalar(value, pa.int64() if isinstance(value, int) else pa.large_string())


def _batches(part: Part, added: Mapping[int, Any], wanted: Wanted, size: int) -> Iterator[Batch]:
    constants = {index: added[index] for index in wanted.indexes if index in added}
    stored = wanted._replace(
        indexes=[index for index in wanted.indexes if index not in added],
        decimals=[index for index in wanted.decimals if index not in added],
    )
    for batch in part(stored, size // (1 + len(constants))):
        repeated = {index: pa.repeat(value, batch.num_rows) for index, value in constants.items()}
        yield batch._replace(columns={**batch.columns, **repeated})
