"""What the writers of edges are given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._graph.tables.edges import EdgeTable
from gformat._graph.tables.values import Cells, ranges
from gformat._runtime.arrays import Array
from gformat._store.data_columns import runs_within
from gformat._store.nodes import NodeTypeStore
from gformat._store.ragged import Ragged
from gformat._store.relations import RelationKey, RelationStore
from gformat._tasks.chain import Records, read_all, sliced
from gformat._tasks.progress import Progress


@dataclass(frozen=True)
class Listing:
    """A table of edges whose rows are in their final order. A writer may pass over them several times."""

    table: EdgeTable
    records: Sequence[Records]  # the stored arrays of each of the table's relations; `Ragged` ones are of chains
    window_bytes: int
    progress: Progress

    @property
    def key(self) -> RelationKey:
        """That of the first relation."""
        return self.table.relations[0].key

    @property
    def node_types(self) -> dict[str, NodeTypeStore]:
        """Those of the endpoints: one or two."""
        first = self.table.relations[0]
        return {first.src.name: first.src, first.dst.name: first.dst}

    @property
    def ids_are_numbers(self) -> bool:
        """Whether the ids run from 0 up to the node count, so that this count says which nodes there are."""
        return all(each.ids.kind == "kept" and not len(each.retired) for each in self.node_types.values())

    def stored(self, names: Sequence[str]) -> Iterator[tuple[RelationStore, dict[str, Array]]]:
        """Windows of some stored arrays. Each relation has at least one."""
        step = min(max(1, 2 * self.window_bytes // self.table.row_bytes), 1 << 20)
        for relation, records in zip(self.table.relations, self.records):
            wanted = {name: records[name] for name in names}
            for start, stop in ranges(relation.num_edges, step):
                self.progress("write", start, relation.num_edges)
                for first, end in self._cut(wanted, start, stop):
                    yield relation, read_all(sliced(wanted, first, end))

    def _cut(self, records: Records, start: int, stop: int) -> list[tuple[int, int]]:
        """Smaller windows, where the rows of ragged columns are long."""
        ragged: list[Any] = [rows for rows in records.values() if isinstance(rows, Ragged)]
        if not ragged or start == stop:
            return [(start, stop)]
        offsets = np.sum([rows.offsets[start : stop + 1].read() * rows.data.row_bytes for rows in ragged], axis=0)
        return [(start + first, start + end) for first, end in runs_within(offsets, self.window_bytes // 2)]

    def windows(self) -> Iterator[dict[str, Cells]]:
        names = [field.stored for field in self.table.fields.values()]
        for relation, stored in self.stored(names):
            yield self.table.decode(relation, stored)

    def column(self, name: str) -> Iterator[Cells]:
        field = self.table.fields[name]
        for relation, stored in self.stored([field.stored]):
            yield field.decode(relation, stored[field.stored])
