"""What a dry run prints: how each file will be read, from its first rows."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats.model import (
    DATA,
    GRAPH_IDS,
    LONGEST_CATEGORY,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    KeyBatch,
    Lists,
    RowBatch,
    Source,
    Table,
    endpoint_types,
    first_batch,
    reverse_key,
)
from gformat._formats.types.values import narrowed
from gformat._runtime.arrays import Array
from gformat._runtime.messages import counted
from gformat._store.ragged import Ragged
from gformat._store.strings import DECIMAL, Strings

_BATCH_BYTES = 1 << 17
_ROWS = 5
_VECTOR_ITEMS = 2
_CELL_CHARACTERS = 24
_MOST_NAMES = 4  # of the columns that make one matrix
_MOST_LEFT_OUT = 20
_TYPE_NAMES = {"category": "categories", "list": "lists"}
_ID_ROLES = ("src", "dst", "id")
_KEY = "key "  # before the name of a foreign key, as a role


def describe(graph: GraphInput, column_types: Mapping[str, str]) -> Iterator[str]:
    """Lines, which may hold any character that the files do."""
    for source, others in _unlike(graph.edges):
        yield from _source_lines(source, others, column_types, _edges_title(source))
    for node_type, nodes in graph.nodes.items():
        for table in nodes.tables:
            if table is nodes.rows:
                yield from _source_lines(
                    table, 0, column_types, f"a row for each of the nodes {node_type!r}", has_options=False
                )
            else:
                yield from _source_lines(table, 0, column_types, f"data of the nodes {node_type!r}")
    for relation, tables in graph.edge_tables.items():
        for table in tables:
            yield from _source_lines(table, 0, column_types, f"data of the edges {relation}")
    for key in graph.foreign_keys:
        yield f"foreign key {key.column!r}: the relations {key.relation} and {reverse_key(key.relation)}"
    yield "node types: " + ", ".join(_node_type(graph, name) for name in graph.node_types())
    if graph.blobs:
        yield "blobs: " + ", ".join(key for key, _ in graph.blobs)


def _unlike(sources: Sequence[EdgeSource]) -> Iterator[tuple[EdgeSource, int]]:
    """The first of the shards that are read alike, with the count of the others."""
    groups: dict[Any, list[EdgeSource]] = {}
    for source in sources:
        roles = tuple((column.name, column.role) for column in source.reading.columns)
        groups.setdefault((source.relation, source.symmetric, source.reading.format, roles), []).append(source)
    for first, *others in groups.values():
        yield first, len(others)


def _edges_title(source: EdgeSource) -> str:
    src_type, name, dst_type = source.relation
    has_relations = any(column.role == "relation" for column in source.reading.columns)
    title = "edges of several relations" if has_relations else f"edges of the relation {name!r}"
    title += f", from {src_type!r} to {dst_type!r}"
    return f"{title}, each in both directions" if source.symmetric else title


def _node_type(graph: GraphInput, name: str) -> str:
    nodes = graph.nodes.get(name)
    if nodes is None or nodes.num_nodes is None:
        return name
    return f"{name} ({counted(nodes.num_nodes, 'node')})"


def _source_lines(
    source: Source, others: int, column_types: Mapping[str, str], title: str, has_options: bool = True
) -> Iterator[str]:
    """Without `has_options`, the manifest alone says how the source is read."""
    reading = source.reading
    name = f"{source.name} and {others:,} more like it" if others else source.name
    yield f"{name}: {reading.format}" if reading.format else name
    yield f"  {title}"
    rows = [["role", "column", "type", "first rows"]]
    slabs = [source, *source.beside] if isinstance(source, Table) else [source]
    for role, (values, unit) in _first_values(slabs).items():
        names = [column.name for column in reading.columns if column.role == role]
        column_type = (
            {**source.column_types, **column_types}.get(role.removeprefix("data ")) if "data " in role else None
        )
        if column_type is None:
            values = _as_matrix(values)
        type_name = _TYPE_NAMES.get(column_type, column_type) if column_type else _type_name(role, values, unit)
        rows.append([role, _listed(names), type_name, *_cells(values, unit)])
    yield from _aligned(rows)
    left_out = [column.name for column in reading.columns if not column.role]
    if left_out:
        yield f"  left out: {_listed(left_out, _MOST_LEFT_OUT)}"
    if reading.settings and has_options:
        yield f"  this reading as options: {shlex.join(reading.settings)}"
    if reading.columns and has_options:
        yield f"  to change it: {_choices(source)}"
    yield ""


def _choices(source: Source) -> str:
    if not {"--src", "--id-column"}.intersection(source.reading.settings):  # the format fixes the endpoints and the ids
        return "--columns, --exclude-columns"
    if not isinstance(source, EdgeSource):
        return "--id-column, --columns, --exclude-columns, --time-format"
    choices = ["--src", "--dst", "--weight", "--time", "--relation", "--ids text"]
    if len(set(endpoint_types(source.relation))) == 1:
        choices.append("--bipartite")
    choices.append("--columns, --exclude-columns")
    return ", ".join(choices)


def _first_values(slabs: Sequence[Source]) -> dict[str, tuple[Any, str]]:
    """By role, each with its unit of time."""
    found: dict[str, tuple[Any, str]] = {}
    for slab in slabs:
        batch = first_batch(slab, _BATCH_BYTES)
        if batch is None:
            continue
        if isinstance(batch, EdgeBatch) and batch.weights is not None and "weights" in slab.narrow:
            batch = replace(batch, weights=narrowed(batch.weights))
        for role, values in _endpoints_and_ids(batch).items():
            if values is not None:
                found[role] = (_first_rows(values), "")
        for name, values in batch.data.items():
            role = "time" if name == "time" and isinstance(batch, EdgeBatch) else f"data {name}"
            values = _first_rows(narrowed(values) if DATA + name in slab.narrow else values)
            if name == GRAPH_IDS:
                role = "graph"
            if role in found:  # a matrix that spans slabs
                earlier, _ = found[role]
                values = np.hstack([earlier[: len(values)], values[: len(earlier)]])
            found[role] = (values, slab.time_units.get(name, ""))
    return found


def _endpoints_and_ids(batch: EdgeBatch | RowBatch) -> dict[str, Any]:
    if isinstance(batch, RowBatch):
        keys = {_KEY + name: _key_texts(key) for name, key in batch.keys.items()}
        return {"id": batch.ids, **batch.endpoints, **keys}
    return {"src": batch.src, "dst": batch.dst, "relation": batch.relation, "weight": batch.weights}


def _key_texts(key: KeyBatch) -> Strings:
    """The first values of a foreign key, with the empty text for a null."""
    ids = key.ids[:_ROWS]
    texts = ids if isinstance(ids, Strings) else Strings.from_objects(ids)
    return Strings.from_objects([texts.text(row) if key.present[row] else "" for row in range(len(texts))])


def _first_rows(values: Any) -> Any:
    return values if isinstance(values, Ragged) else np.asarray(values[:_ROWS])


def _as_matrix(values: Any) -> Any:
    """Lists of numbers, if they have one length. Anything else stays as it is."""
    if not isinstance(values, Lists) or isinstance(values.data, Ragged) or values.time_unit:
        return values
    is_filled = values.sizes > 0
    if len(set(values.sizes[is_filled].tolist())) != 1 or is_filled.sum() + values.num_nulls < len(values):
        return values
    rows = values.data.reshape(is_filled.sum(), -1, *values.data.shape[1:])
    if not values.num_nulls:
        return rows[:_ROWS]
    matrix = np.full((len(values), *rows.shape[1:]), np.nan, rows.dtype if rows.dtype.kind == "f" else np.float64)
    matrix[is_filled] = rows
    return matrix[:_ROWS]


def _type_name(role: str, values: Any, unit: str) -> str:
    if role in _ID_ROLES:
        are_words = isinstance(values, Strings) and not values.matching(DECIMAL).all()
        return "text" if are_words else "digits"
    if role.startswith(_KEY):
        return "keys"
    if role == "relation":
        return "names"
    if isinstance(values, Ragged):
        is_short = values.kind != "list" and values.sizes.max(initial=0) <= LONGEST_CATEGORY
        return "categories" if is_short else _TYPE_NAMES.get(values.kind, values.kind)
    if unit:
        return f"dates in {unit}"
    return f"{values.dtype}{list(values.shape[1:]) or ''}"


def _cells(values: Any, unit: str) -> list[str]:
    if isinstance(values, Strings):
        cells = [values.text(row) or "(none)" for row in range(min(len(values), _ROWS))]
    elif isinstance(values, Ragged):
        cells = [_ragged_cell(values[row : row + 1]) for row in range(min(len(values), _ROWS))]
    elif unit:
        cells = list(np.datetime_as_string(values.astype(f"M8[{unit}]"), unit="auto"))
    elif values.ndim > 1:
        cells = list(map(_vector, values))
    else:
        cells = list(map(str, values))
    return list(map(_shortened, cells))


def _ragged_cell(row: Ragged) -> str:
    if row.kind == "bytes":
        return repr(row.data[:_CELL_CHARACTERS].tobytes())
    if isinstance(row.data, Strings):
        return f"[{' '.join(_cells(row.data, ''))}]"
    return _vector(row.data)


def _vector(row: Array) -> str:
    items = [f"{item:.3g}" for item in row.ravel()[:_VECTOR_ITEMS].astype(float)]
    if row.size > _VECTOR_ITEMS:
        items.append("...")
    return f"[{' '.join(items)}]"


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _CELL_CHARACTERS else cell[: _CELL_CHARACTERS - 3] + "..."


def _listed(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"
    return ", ".join(names) or "-"


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths: dict[int, int] = {}
    for row in rows:
        for index, cell in enumerate(row[:-1]):
            widths[index] = max(widths.get(index, 0), len(cell))
    for row in rows:
        yield "    " + "  ".join(cell.ljust(widths.get(index, 0)) for index, cell in enumerate(row)).rstrip()
