"""Node and edge data from an Arrow table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from gformat._formats.arrow.columns import Batch
from gformat._formats.arrow.converters import data_converter, stacked
from gformat._formats.arrow.edges import METADATA_KEY
from gformat._formats.arrow.inputs import ArrowInput
from gformat._formats.arrow.kinds import Leaf
from gformat._formats.guess.shards import Shards
from gformat._formats.guess.table_columns import table_columns
from gformat._formats.model import Reading, RowBatch, Table, Values
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

_SLAB_MEMORY = 24 << 20
_WIDEST_SLAB = 128  # each column costs a call in each batch, so wide batches would be short and slow


def read_table(
    arrow: ArrowInput, options: ReadOptions, name: str | None, owner: str, shards: Shards | None = None
) -> Table:
    """A wide table is read as several slabs of columns, since Parquet's reader holds a page of each column."""
    table = replace(arrow.outline(), is_export=METADATA_KEY in (arrow.stored.metadata or {}))
    if not table.columns:
        raise InputError(f"{arrow.name} has no columns")
    chosen = table_columns(table, options, name, owner)
    shards = shards or Shards()
    if not shards.slab_width:  # all shards are cut alike
        shards.slab_width = min(_SLAB_MEMORY // max(arrow.column_memory, 1), _WIDEST_SLAB)
    ids = [] if chosen.ids is None else [chosen.ids]
    keys = chosen.keys
    slabs = []
    for groups in _slabs(chosen.groups, shards.slab_width):
        data: dict[str, Callable[[Batch], Values]] = {}
        units = {}
        for key, columns in groups.items():
            if len(chosen.groups[key]) > 1:
                data[key] = partial(stacked, [arrow.leaves[column] for column in columns])
                units[key] = ""
            else:
                data[key] = converter = data_converter(arrow, table, columns[0], key, options)
                units[key] = converter.time_unit
        used = [column for columns in groups.values() for column in columns]
        key_leaves = {key: arrow.leaves[column] for key, column in keys.items()}
        convert = _Batch(arrow.leaves[ids[0]] if ids else None, data, key_leaves)
        slabs.append(Table(**arrow.source_fields([*used, *ids, *keys.values()], convert), time_units=units))
        ids = []  # only the first slab has them
        keys = {}
    first, *others = slabs
    reading = Reading(arrow.format, table.uses(chosen.by_column()), chosen.settings(table))
    return replace(first, beside=others, reading=reading, node_type=table.declared.node_types.get("id", ""))


def _slabs(groups: Mapping[str, list[int]], width: int) -> Iterator[dict[str, list[int]]]:
    """At least one. A matrix may span several."""
    pairs = [(key, column) for key, columns in groups.items() for column in columns]
    for start in range(0, max(len(pairs), 1), width):
        slab: dict[str, list[int]] = {}
        for key, column in pairs[start : start + width]:
            slab.setdefault(key, []).append(column)
        yield slab


@dataclass(frozen=True)
class _Batch:
    ids: Leaf | None
    data: Mapping[str, Callable[[Batch], Values]]
    keys: Mapping[str, Leaf]

    def __call__(self, batch: Batch) -> RowBatch:
        data = {name: convert(batch) for name, convert in self.data.items()}
        keys = {name: batch.column(leaf).keys() for name, leaf in self.keys.items()}
        return RowBatch(data, None if self.ids is None else batch.column(self.ids).ids(), keys)
