"""The columns of a `.gf` file as chains, which read the file when their turn comes, on whichever machine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from gformat._formats.model import DATA, ENDPOINTS, Meaning
from gformat._formats.options import ReadOptions
from gformat._formats.types.values import cast_weights
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.ids import IdStore, mean_id_bytes
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, RunsOnDemand, index_dtype, on_demand

_ID_COPIES = 16  # reading a text makes two 8-byte positions for each of its bytes


def stored_ids(ids: IdStore, start: int, stop: int) -> Array | Strings:
    if ids.kind == "integer":
        return ids.values.read(start, stop)
    return ids.take(np.arange(start, stop))


def id_reading_bytes(ids: IdStore) -> int:
    """The memory that `stored_ids` takes for each id."""
    return _ID_COPIES * mean_id_bytes(ids)


def stored_meanings(data: Mapping[str, StoredColumn]) -> dict[str, Meaning]:
    meanings = {}
    for name, column in data.items():
        meaning = Meaning(
            time_unit=column.time_unit or "", quantization=column.header.quantization, is_time=column.header.is_time
        )
        if column.label_array is not None:
            meaning.categories = on_demand(column.label_array.read_bytes, len(column.label_array), np.uint8)
        meanings[DATA + name] = meaning
    return meanings


def stored_node_data(nodes: NodeTypeStore) -> Records:
    return {DATA + name: _chain(partial(_node_data, nodes, name), column) for name, column in nodes.data.items()}


def stored_edges(relation: RelationStore, name: str, options: ReadOptions) -> Records:
    """A layout's edges. A relation pickles and its columns do not, so each chain finds its column when it is read."""
    layout = relation.layout(name)
    row, neighbor = ENDPOINTS[name]
    runs = RunsOnDemand(partial(_row_runs, relation, name), range(layout.num_edges))
    neighbors = partial(_neighbors, relation, name)
    records = {
        row: Chain([runs], index_dtype(layout.rows.num_nodes)),
        neighbor: on_demand(neighbors, layout.num_edges, index_dtype(layout.neighbors.num_nodes)),
    }
    if layout.edge_ids is not None:
        records["ids"] = _chain(partial(_edge_column, relation, name, "edge_ids"), layout.edge_ids)
    if layout.weights is not None and options.weight != "none":
        weights = _chain(partial(_edge_column, relation, name, "weights"), layout.weights)
        if options.weight_dtype not in (None, weights.dtype):
            cast = partial(cast_weights, dtype=options.weight_dtype, name=relation.parts.name)
            weights = weights.apply(cast, options.weight_dtype)
        records["weights"] = weights
    for data_name, column in layout.data.items():
        records[DATA + data_name] = _chain(partial(_edge_data, relation, name, data_name), column)
    return records


def _chain(read: Callable[[int, int], Array], column: StoredColumn) -> Chain:
    return on_demand(read, len(column), column.dtype, column.row_shape)


def _node_data(nodes: NodeTypeStore, name: str, start: int, stop: int) -> Array:
    return nodes.data[name].read(start, stop)


def _row_runs(relation: RelationStore, layout: str, start: int, stop: int) -> tuple[Array, Array]:
    return relation.layout(layout).row_runs(start, stop)


def _neighbors(relation: RelationStore, name: str, start: int, stop: int) -> Array:
    layout = relation.layout(name)
    return layout.checked_indices(layout.indices.read(start, stop))


def _edge_column(relation: RelationStore, layout: str, role: str, start: int, stop: int) -> Array:
    column: StoredColumn = getattr(relation.layout(layout), role)
    return column.read(start, stop)


def _edge_data(relation: RelationStore, layout: str, name: str, start: int, stop: int) -> Array:
    return relation.layout(layout).data[name].read(start, stop)
