"""The columns of a `.gf` file as chains, which read the file when their turn comes, on whichever machine.

A relation pickles and its columns do not, so each chain finds its column when it is read.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gformat._formats.model import DATA, ENDPOINTS, Items, Meaning, multihot_key
from gformat._formats.options import ReadOptions
from gformat._formats.types.values import cast_weights
from gformat._runtime.arrays import Array, is_float
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.ids import IdStore, mean_id_bytes
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, RunsOnDemand, index_dtype, on_demand
from gformat._tasks.runs import RUN_SHAPE, moved_runs

_ID_COPIES = 16  # reading a text makes two 8-byte positions for each of its bytes


def stored_ids(ids: IdStore, start: int, stop: int) -> Array | Strings:
    if ids.kind == "integer":
        return ids.values.read(start, stop)
    return ids.take(np.arange(start, stop))


def id_reading_bytes(ids: IdStore) -> int:
    """The memory that `stored_ids` takes for each id."""
    return _ID_COPIES * mean_id_bytes(ids)


def stored_meanings(owner: NodeTypeStore | RelationStore) -> dict[str, Meaning]:
    """The values of a relation's ragged column are those of its layouts in turn."""
    layouts: Sequence[str | None] = [None]
    prefix = f"nodes/{owner.number}"
    if isinstance(owner, RelationStore):
        layouts = owner.layouts
        prefix = f"edges/{owner.number}"
    meanings = {}
    for name, column in _data(owner, layouts[0]).items():
        meaning = Meaning(time_unit=column.time_unit or "", quantization=column.header.quantization)
        meaning.is_time = column.header.is_time
        meaning.multihot = _multihot(column, multihot_key(prefix, name))
        if column.category_array is not None:
            meaning.categories = on_demand(column.category_array.read_bytes, len(column.category_array), np.uint8)
        if isinstance(column, RaggedColumn):
            values = [_chain(partial(_values, owner, layout, name)) for layout in layouts]
            meaning = Meaning(items=Items(column.kind, values[0].like(values), meaning))
        meanings[DATA + name] = meaning
    return meanings


def _multihot(column: StoredColumn, key: str) -> tuple[str, ...] | None:
    """Anyone may change the metadata, so names that do not fit the column are no multihot's."""
    try:
        names = tuple(dict.fromkeys(map(str, json.loads(column.parts.header.metadata[key]))))
    except (KeyError, RecursionError, TypeError, ValueError):
        return None
    return names if column.row_shape == (len(names),) and is_float(column.dtype) else None


def stored_node_data(nodes: NodeTypeStore) -> Records:
    return {DATA + name: _chain(partial(_column, nodes, None, name)) for name in nodes.data}


def stored_edges(relation: RelationStore, name: str, options: ReadOptions) -> Records:
    """A layout's edges."""
    layout = relation.layout(name)
    row, neighbor = ENDPOINTS[name]
    runs = RunsOnDemand(partial(_row_runs, relation, name), range(layout.num_edges))
    neighbors = partial(_neighbors, relation, name)
    records = {
        row: Chain([runs], index_dtype(layout.rows.num_nodes)),
        neighbor: on_demand(neighbors, layout.num_edges, index_dtype(layout.neighbors.num_nodes)),
    }
    if layout.edge_ids is not None:
        records["ids"] = _chain(partial(_edge_column, relation, name, "edge_ids"))
    if layout.weights is not None and options.weight != "none":
        weights = _chain(partial(_edge_column, relation, name, "weights"))
        if options.weight_dtype is not None and options.weight_dtype != weights.dtype:
            cast = partial(cast_weights, dtype=options.weight_dtype, name=relation.parts.name)
            weights = weights.apply(cast, options.weight_dtype)
        records["weights"] = weights
    for data_name, column in layout.data.items():
        rows = _chain(partial(_column, relation, name, data_name))
        if isinstance(column, RaggedColumn) and layout is not relation.primary:
            rows = moved_runs(rows, len(_values(relation, relation.primary.name, data_name)))
        records[DATA + data_name] = rows
    return records


def _chain(find: Callable[[], Any]) -> Chain:
    """For a ragged column, its runs."""
    column = find()
    if isinstance(column, RaggedColumn):
        return on_demand(partial(_read, find), len(column), np.int64, RUN_SHAPE)
    return on_demand(partial(_read, find), len(column), column.dtype, column.row_shape)


def _read(find: Callable[[], Any], start: int, stop: int) -> Array:
    column = find()
    return column.runs(start, stop) if isinstance(column, RaggedColumn) else column.read(start, stop)


def _data(owner: Any, layout: str | None) -> Any:
    """The columns of a node type, or of a relation's layout."""
    return owner.data if layout is None else owner.layout(layout).data


def _column(owner: Any, layout: str | None, name: str) -> Any:
    return _data(owner, layout)[name]


def _values(owner: Any, layout: str | None, name: str) -> Any:
    return _data(owner, layout)[name].values


def _edge_column(relation: RelationStore, layout: str, role: str) -> Any:
    return getattr(relation.layout(layout), role)


def _row_runs(relation: RelationStore, layout: str, start: int, stop: int) -> tuple[Array, Array]:
    return relation.layout(layout).row_runs(start, stop)


def _neighbors(relation: RelationStore, name: str, start: int, stop: int) -> Array:
    layout = relation.layout(name)
    return layout.checked_indices(layout.indices.read(start, stop))
