"""The records of the sources as they were read, before any id has its number."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gformat._builder.ids.batches import IdBatch
from gformat._formats.model import DATA, ForeignKey, Source
from gformat._tasks.chain import Chain
from gformat._tasks.journal import task_result
from gformat.errors import InputError

GRAPH_ROLE = "graph ids"  # among the ids of a source, until its graphs are found


@task_result
@dataclass(frozen=True)
class StoredBatch:
    count: int
    ids: dict[str, IdBatch]  # by role: "src", "dst" and "relation" for edges, and "ids" for a table
    values: dict[str, list[Any]]  # the parts of each column: "weights", "ids", and data, from `keep_values`
    record_sum: int = 0  # see `digests`


@dataclass(eq=False)
class Loaded:
    """A source's records, column by column. Later stages take out what they use, so that its memory is freed."""

    source: Any
    count: int = 0
    id_batches: dict[str, list[IdBatch]] = field(default_factory=dict)  # by role
    values: dict[str, list[Any]] = field(default_factory=dict)  # the batches of each column
    numbers: dict[str, Chain] = field(default_factory=dict)  # by role, once the ids are numbered
    record_sum: int = 0  # of edges, or of ids alone; see `digests`
    beside: list[Loaded] = field(default_factory=list)  # more columns of the same rows

    def ids(self, role: str) -> list[IdBatch]:
        return self.id_batches.get(role, [])

    def error(self, record: int, message: str) -> InputError:
        return InputError(f"{self.source.name}, {self.source.locate(record)}: {message}")

    def add(self, batch: StoredBatch) -> None:
        """An empty batch counts only while there is no other: it tells the dtypes of a source without records."""
        if self.count:
            if not batch.count:
                return
            self._require_same_columns(batch)
        elif batch.count or not (self.id_batches or self.values):
            self.id_batches = {role: [] for role in batch.ids}
            self.values = {name: [] for name in batch.values}
        else:
            return
        self.count += batch.count
        self.record_sum += batch.record_sum
        for role, ids in batch.ids.items():
            self.id_batches[role].append(ids)
        for name, values in batch.values.items():
            self.values[name] += values

    def _require_same_columns(self, batch: StoredBatch) -> None:
        """The batches of one source can differ where it is a table in shards."""
        differing = {*self.id_batches, *self.values} ^ {*batch.ids, *batch.values}
        if differing:
            what = min(differing)
            if what.startswith(DATA):
                what = f"the column {what.removeprefix(DATA)!r}"
            raise InputError(f"{self.source.name} have different columns: only some have {what}")


class KeyColumn(NamedTuple):
    key: ForeignKey
    values: Loaded  # under the role "ids"
    present: Chain  # false for a null


class LoadedInput(NamedTuple):
    sources: dict[int, Loaded]  # by the `id` of the source
    keys: list[KeyColumn]  # a database's foreign keys, which their tables no longer have

    def of(self, source: Source) -> Loaded:
        return self.sources[id(source)]
