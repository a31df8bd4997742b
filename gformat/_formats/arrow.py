"""Edges and data from Arrow record batches, whether they come from Parquet, an Arrow file or a data frame."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._container.dtypes import Array, DType
from gformat._container.stored_array import read_only
from gformat._formats.arrays import as_ids, cast_weights
from gformat._formats.model import (
    MAX_DECLARED_NODES,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    Ids,
    NodeInput,
    RowBatch,
    Table,
    Values,
)
from gformat._formats.options import ReadOptions
from gformat._formats.roles import ColumnKind, assign_roles
from gformat._formats.table_columns import table_columns
from gformat._formats.text.values import parse_dates
from gformat._graph.strings import Strings
from gformat.errors import InputError

METADATA_KEY = b"gformat"  # where an export notes its relation and node counts

# Takes column names and a size in bytes, and yields record batches of about that size.
Reader = Callable[[Sequence[str], int], Iterator[Any]]


@dataclass(frozen=True)
class ArrowInput:
    name: str
    schema: Any
    readers: Sequence[tuple[int, Reader]]  # each with the number of its first row
    fields: dict[str, Any]  # more fields for the `Source`

    def source_fields(self, columns: Sequence[int], convert: Callable[[_Columns], Any]) -> dict[str, Any]:
        names = list(dict.fromkeys(self.schema.names[column] for column in columns))
        if repeated := [name for name in names if self.schema.names.count(name) > 1]:
            raise InputError(f"{self.name} has two columns named {repeated[0]!r}; rename one")
        readers = self.readers or [(0, partial(table_batches, self.schema.empty_table()))]
        pieces = [
            partial(_converted, self.name, self.schema.names, names, row, reader, convert) for row, reader in readers
        ]
        return {"name": self.name, "pieces": pieces, "locate": "row {}".format, **self.fields}


def table_batches(table: Any, names: Sequence[str], size: int) -> Iterator[Any]:
    table = table.select(names)
    step = max(1, size * len(table) // max(table.nbytes, 1))
    return (table.slice(start, step) for start in range(0, len(table) or 1, step))


def from_table(table: Any) -> ArrowInput:
    if type(table).__module__.startswith("pandas"):
        try:
            table = pa.Table.from_pandas(table.rename(columns=str), preserve_index=table.index.name is not None)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise InputError(f"the data frame has a column that Arrow cannot hold: {error}") from None
    table = table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)
    readers = [(start, partial(table_batches, table.slice(start, 1 << 21))) for start in range(0, len(table), 1 << 21)]
    return ArrowInput("the table", table.schema, readers, {"local_only": True})


def _converted(
    file: str, all_names: list[str], names: list[str], row: int, reader: Reader, convert: Any, size: int
) -> Iterator[Any]:
    try:
        for batch in reader(names, size):
            yield convert(_Columns(file, all_names, batch, row))
            row += len(batch)
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(f"{file} is damaged, or cannot be read from row {row} on: {error}") from None


def _plain_type(kind: Any) -> Any:
    kind = getattr(kind, "storage_type", kind)
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_list(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _kind(kind: Any) -> ColumnKind:
    kind = _plain_type(kind)
    if "string" in str(kind).split("<")[0] or str(kind) in ("binary", "large_binary", "binary_view"):
        return "text"
    tests: dict[ColumnKind, tuple[Any, ...]] = {
        "integer": (pa.types.is_integer,),
        "number": (pa.types.is_floating, pa.types.is_decimal),
        "date": (pa.types.is_timestamp, pa.types.is_date),
        "bool": (pa.types.is_boolean,),
        "list": (_is_list,),
    }
    return next((name for name, checks in tests.items() if any(check(kind) for check in checks)), "other")


def _time_unit(kind: Any, name: str) -> str:
    if _kind(kind) == "date":
        return getattr(_plain_type(kind), "unit", "ms")
    return "us" if name == "time" and _kind(kind) == "text" else ""


def _as_numpy(array: Any) -> Array:
    """Of numbers without nulls. `to_numpy` imports pandas where it is installed, which takes a fifth of a second."""
    if pa.types.is_boolean(array.type) or not len(array):
        return array.to_numpy(zero_copy_only=False)
    kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    width = array.type.bit_width // 8
    return read_only(np.frombuffer(array.buffers()[1], f"{kind}{width}", len(array), array.offset * width))


@dataclass(frozen=True)
class _Columns:
    file: str
    names: list[str]
    batch: Any
    first_row: int

    def _error(self, column: int, row: int, message: str) -> InputError:
        return InputError(f"{self.file}, row {self.first_row + row}: the column {self.names[column]!r} {message}")

    def _array(self, column: int, nullable: bool = False) -> Any:
        array = self.batch.column(self.names[column])
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        array = getattr(array, "storage", array)
        array = array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
        if array.null_count and not nullable:
            raise self._error(column, array.is_null().index(True).as_py(), "has no value")
        return array

    def texts(self, column: int, nullable: bool = False) -> Strings:
        array = self._array(column, nullable)
        return Strings.from_arrow(array.cast(pa.large_string()).fill_null("") if array.null_count else array)

    def ids(self, column: int) -> Ids:
        array = self._array(column)
        if _kind(array.type) == "text" or (pa.types.is_decimal(array.type) and not array.type.scale):
            return self.texts(column)
        if _kind(array.type) not in ("integer", "number") and len(array):
            raise self._error(column, 0, f"has the type {array.type}, but ids must be integers or text")
        return as_ids(self.numbers(column), f"the column {self.names[column]!r} of {self.file}")

    def numbers(self, column: int) -> Array:
        array, shape, rows = self._array(column), [], len(self.batch)
        while _is_list(array.type):
            sizes = array.value_lengths().to_numpy() if hasattr(array, "offsets") else np.array([array.type.list_size])
            if len(bad := np.flatnonzero(sizes != sizes[:1])):
                raise self._error(
                    column, int(bad[0]) * rows // len(array), f"has lists of {sizes[0]} and {sizes[bad[0]]} items"
                )
            shape.append(int(sizes[0]) if len(sizes) else 0)
            if (array := array.flatten()).null_count:
                raise self._error(
                    column, array.is_null().index(True).as_py() * rows // len(array), "has a list with a null"
                )
        if _kind(array.type) not in ("integer", "number", "bool") and rows:
            raise self._error(column, 0, f"has the type {array.type}, but must hold numbers")
        if pa.types.is_decimal(array.type) or _kind(array.type) not in ("integer", "number", "bool"):
            array = array.cast(pa.float64())
        return _as_numpy(array).reshape(rows, *shape)

    def values(self, columns: Sequence[int], name: str) -> Values:
        if len(columns) > 1:
            parts = [self.numbers(column) for column in columns]
            return np.stack(parts, axis=1)
        column = columns[0]
        kind = self.batch.schema.field(self.names[column]).type
        if _kind(kind) == "date":
            stamps = self._array(column).cast(pa.timestamp(_time_unit(kind, name), getattr(kind, "tz", None)))
            return _as_numpy(stamps.cast(pa.int64()))
        if _kind(kind) != "text":
            return self.numbers(column)
        if name != "time":
            return self.texts(column, nullable=True)
        dates, bad = parse_dates(self.texts(column), "us")
        if bad is not None:
            raise self._error(column, bad, f"has {self.texts(column).text(bad)[:60]!r}, which is no ISO date")
        return dates


def _edge_batch(roles: Any, weight_dtype: DType | None, columns: _Columns) -> EdgeBatch:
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
    roles = assign_roles(arrow.name, schema.names, [_kind(kind) for kind in schema.types], options)
    used = [c for c in (roles.src, roles.dst, roles.weight, roles.relation, *roles.data.values()) if c is not None]
    convert = partial(_edge_batch, roles, options.weight_dtype)
    units = {name: _time_unit(schema.types[column], name) for name, column in roles.data.items()}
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


def _row_batch(id_column: int | None, groups: dict[str, list[int]], columns: _Columns) -> RowBatch:
    data = {name: columns.values(group, name) for name, group in groups.items()}
    return RowBatch(data, None if id_column is None else columns.ids(id_column))


def read_table(arrow: ArrowInput, options: ReadOptions, name: str | None, owner: str) -> Table:
    schema = arrow.schema
    if not len(schema):
        raise InputError(f"{arrow.name} has no columns")
    kinds = [_kind(kind) for kind in schema.types]
    id_column, groups = table_columns(arrow.name, schema.names, kinds, options.id_column, name, owner, False)
    used = [column for group in groups.values() for column in group] + ([] if id_column is None else [id_column])
    units = {key: _time_unit(schema.types[group[0]], key) for key, group in groups.items()}
    return Table(**arrow.source_fields(used, partial(_row_batch, id_column, groups)), time_units=units)
