"""Edges and data from Arrow record batches, whether they come from Parquet, an Arrow file or a data frame."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._arrays import DType
from gformat._formats.arrow.columns import Columns, column_kind, time_unit
from gformat._formats.arrow.extras import Arrangement, Extra, arrange, roles_aside
from gformat._formats.guess.roles import assign_roles
from gformat._formats.guess.table_columns import Outline, table_columns
from gformat._formats.locations import Keys
from gformat._formats.model import (
    MAX_DECLARED_NODES,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    NodeInput,
    RowBatch,
    Table,
)
from gformat._formats.numpy.arrays import cast_weights
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

METADATA_KEY = b"gformat"  # where an export notes its relation and node counts
_SAMPLE_ROWS = 200

# Takes column names and a size in bytes, and yields record batches of about that size.
Reader = Callable[[Sequence[str], int], Iterator[Any]]


@dataclass(frozen=True)
class ArrowInput:
    name: str
    stored: Any  # the schema of the readers' batches
    readers: Sequence[tuple[int, Reader]]  # each with the number of its first row
    fields: dict[str, Any]  # more fields for the `Source`
    keys: Keys = field(default_factory=dict)  # from the names of folders

    @cached_property
    def arranged(self) -> Arrangement:
        return arrange(self.stored, self.keys)

    @property
    def schema(self) -> Any:
        return self.arranged.schema

    def source_fields(self, columns: Sequence[int], convert: Callable[[Columns], Any]) -> dict[str, Any]:
        names = list(dict.fromkeys(self.schema.names[column] for column in columns))
        if repeated := [name for name in names if self.schema.names.count(name) > 1]:
            raise InputError(f"{self.name} has two columns named {repeated[0]!r}; rename one")
        readers = self.readers or [(0, partial(table_batches, self.stored.empty_table()))]
        extras = {name: extra for name, extra in self.arranged.extras.items() if name in names}
        names = [name for name in names if name not in extras] or self.stored.names[:1]
        read = partial(_converted, self.name, self.schema.names, names, extras, convert)
        pieces = [partial(read, row, reader) for row, reader in readers]
        return {"name": self.name, "pieces": pieces, "locate": "row {}".format, **self.fields}

    def sample(self, column: int) -> list[str]:
        """A column's first values, as text."""
        name = self.schema.names[column]
        fields = self.source_fields([column], lambda columns: columns.batch.column(name)[:_SAMPLE_ROWS].to_pylist())
        return list(map(str, next(fields["pieces"][0](1 << 16), [])))


def size_of(table: Any) -> int:
    """The bytes of a table or batch, and at least one for each row."""
    try:
        return int(max(table.nbytes, len(table)))
    except pa.ArrowTypeError:  # older releases cannot measure views
        return int(max(table.get_total_buffer_size(), len(table)))


def table_batches(table: Any, names: Sequence[str], size: int) -> Iterator[Any]:
    table = table.select(names)
    step = max(1, size * len(table) // max(size_of(table), 1))
    return (table.slice(start, step) for start in range(0, len(table) or 1, step))


def counts_rows(index: Any) -> bool:
    """Whether a pandas index says no more than the order of the rows."""
    return list(index.names) == [None] and np.array_equal(index, np.arange(len(index)))


def from_table(table: Any, unnamed_index: bool = False) -> ArrowInput:
    """A pandas index is kept if it has a name, or with `unnamed_index` if it says more than the order of the rows."""
    try:
        if type(table).__module__.startswith("pandas"):
            names = [None if name is None or name in table.columns else str(name) for name in table.index.names]
            table = table.rename(columns=str).rename_axis(names)
            kept = any(names) or (unnamed_index and len(names) == 1 and not counts_rows(table.index))
            table = pa.Table.from_pandas(table, preserve_index=kept)
        table = table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"the data frame has a column that Arrow cannot hold: {error}") from None
    readers = [(start, partial(table_batches, table.slice(start, 1 << 21))) for start in range(0, len(table), 1 << 21)]
    return ArrowInput("the table", table.schema, readers, {"local_only": True})


def _converted(
    file: str,
    all_names: list[str],
    names: list[str],
    extras: dict[str, Extra],
    convert: Any,
    row: int,
    reader: Reader,
    size: int,
) -> Iterator[Any]:
    try:
        for batch in reader(names, size // (1 + len(extras))):
            for name, extra in extras.items():
                batch = batch.append_column(name, extra(row, len(batch)))
            yield convert(Columns(file, all_names, batch, row))
            row += len(batch)
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(f"{file} is damaged, or cannot be read from row {row} on: {error}") from None


def _edge_batch(roles: Any, weight_dtype: DType | None, columns: Columns) -> EdgeBatch:
    weights = None if roles.weight is None else cast_weights(columns.numbers(roles.weight), weight_dtype, columns.file)
    if weights is not None and weights.ndim > 1:
        raise InputError(f"{columns.file}: a weight must be one number, not a list; pass --weight none --keep-columns")
    data = {name: columns.values([column], name) for name, column in roles.data.items()}
    relation = None if roles.relation is None else columns.texts(roles.relation)
    return EdgeBatch(columns.ids(roles.src), columns.ids(roles.dst), weights, data, relation)


def read_edges(arrow: ArrowInput, options: ReadOptions) -> GraphInput:
    schema, graph, relation = arrow.schema, GraphInput(), options.relation_key
    if (noted := _export_note(schema)) and options.src is None and options.dst is None:
        relation, options = tuple(noted["relation"]), replace(options, keep_columns=True)
        unnamed = {role: "none" for role in ("weight", "time", "relation") if role not in schema.names}
        options = replace(options, **{role: getattr(options, role) or value for role, value in unnamed.items()})  # type: ignore[arg-type]
        graph.nodes = {name: NodeInput(count, numbered=count is not None) for name, count in noted["num_nodes"].items()}
        if not any(nodes.numbered for nodes in graph.nodes.values()):
            graph.defaults["ids"] = "map"
    if len(schema) < 2:
        raise InputError(f"{arrow.name} needs a source and a target column, but has {schema.names}")
    kinds, options = [column_kind(kind) for kind in schema.types], roles_aside(arrow.name, arrow.arranged, options)
    roles = assign_roles(arrow.name, schema.names, kinds, options, aside=arrow.arranged.aside())
    used = [c for c in (roles.src, roles.dst, roles.weight, roles.relation, *roles.data.values()) if c is not None]
    convert = partial(_edge_batch, roles, options.weight_dtype)
    units = {name: time_unit(schema.types[column], name) for name, column in roles.data.items()}
    graph.edges.append(EdgeSource(**arrow.source_fields(used, convert), relation=relation, time_units=units))
    return graph


def _export_note(schema: Any) -> dict[str, Any] | None:
    try:
        note = json.loads((schema.metadata or {})[METADATA_KEY])
        counts = [note["num_nodes"][name] or 0 for name in note["relation"][::2]]
        valid = len(note["relation"]) == 3 and all(0 <= count <= MAX_DECLARED_NODES for count in counts)
        return note if valid and len(note["num_nodes"]) == len(set(note["relation"][::2])) else None
    except (KeyError, ValueError, TypeError, RecursionError):
        return None


def _row_batch(id_column: int | None, groups: dict[str, list[int]], columns: Columns) -> RowBatch:
    data = {name: columns.values(group, name) for name, group in groups.items()}
    return RowBatch(data, None if id_column is None else columns.ids(id_column))


def read_table(arrow: ArrowInput, options: ReadOptions, name: str | None, owner: str) -> Table:
    schema = arrow.schema
    if not len(schema):
        raise InputError(f"{arrow.name} has no columns")
    kinds = [column_kind(kind) for kind in schema.types]
    index = [schema.names.index(level) for level in arrow.arranged.levels if len(arrow.arranged.levels) == 1]
    outline = Outline(arrow.name, schema.names, kinds, arrow.sample, index)
    id_column, groups = table_columns(outline, options.id_column, name, owner)
    used = [column for group in groups.values() for column in group] + ([] if id_column is None else [id_column])
    units = {key: time_unit(schema.types[group[0]], key) for key, group in groups.items()}
    return Table(**arrow.source_fields(used, partial(_row_batch, id_column, groups)), time_units=units)
