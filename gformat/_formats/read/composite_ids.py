"""Neo4j's ids of several columns. Each becomes one text, as in `acme|7`, in a column after the table's own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._formats.batches import Batch, Part, Wanted
from gformat._formats.guess.cells import ColumnKind
from gformat._formats.read.table import InputTable

_KIND: ColumnKind = "text"
_ID = re.compile(r"(?P<name>[^:]*):(?P<role>START_ID|END_ID|ID)(?P<space>\(.*?\))?(?:\{.*\})?")


def with_composite_ids(table: InputTable) -> InputTable:
    """A part that has a name, as in `org:ID`, stays as data too."""
    header = list(table.header or ())
    by_role: dict[str, dict[int, re.Match[str]]] = {}
    for column, cell in enumerate(header):
        if found := _ID.fullmatch(cell):
            by_role.setdefault(found["role"], {})[column] = found
    added = {}
    for role, parts in by_role.items():
        if len(parts) > 1:
            added[len(header)] = list(parts)
            header.append(f":{role}{max(found['space'] or '' for found in parts.values())}")
            for column, found in parts.items():
                header[column] = found["name"] if found["name"] and role == "ID" else ":IGNORE"
    if not added:
        return table

    def sample(column: int) -> Sequence[str]:
        return list(map("|".join, zip(*map(table.sample, added.get(column, [column])))))

    return replace(
        table,
        header=header,
        kinds=[*table.kinds, *[_KIND] * len(added)],
        sample=sample,
        parts=[partial(_batches, part, added) for part in table.parts],
        unsplit=table.unsplit and partial(_batches, table.unsplit, added),
    )


def _batches(part: Part, added: Mapping[int, Sequence[int]], wanted: Wanted, size: int) -> Iterator[Batch]:
    joined = {index: added[index] for index in wanted.indexes if index in added}
    parts = {column for columns in joined.values() for column in columns}
    stored = Wanted(sorted(parts.union(wanted.indexes) - added.keys()), set(wanted.decimals) - parts)
    for batch in part(stored, size // 2):
        ids = {index: _joined([batch.columns[column] for column in columns]) for index, columns in joined.items()}
        yield batch._replace(columns={**batch.columns, **ids})


def _joined(parts: Sequence[Any]) -> Any:
    """A bar or a backslash within a part gets a backslash, so that unlike parts never make one id."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = [(pa.array(part) if isinstance(part, np.ndarray) else part).cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*(pc.replace_substring_regex(each, r"[|\\]", r"\\\0") for each in texts), "|")
