"""The edges that leave each node, also where a relation stores only those that enter."""

from __future__ import annotations

from functools import partial

from gformat._draws.compressing import compress_rows
from gformat._runtime.arrays import Array
from gformat._runtime.limits import free_bytes
from gformat._runtime.messages import format_size
from gformat._store.layouts import LayoutStore
from gformat._store.memory import EdgeArrays, MemoryParts, NodeArrays
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat.errors import UsageError

_TRANSPOSING_BYTES = 48  # for each edge, at the peak


def out_edges(relation: RelationStore) -> LayoutStore:
    """A layout whose rows list each node's destinations, with the weights. Its edge ids are not to be used."""
    if "csr" in relation.layouts:
        return relation.layout("csr")
    if relation.header.mirrored and relation.src is relation.dst:
        return relation.layout("csc")
    return relation.parts.kept((relation.key, "transposed"), partial(_transposed, relation))


def _transposed(relation: RelationStore) -> LayoutStore:
    needed = _TRANSPOSING_BYTES * relation.num_edges
    if needed > free_bytes():
        raise UsageError(
            f"this needs the csr layout, and making it in memory would take {format_size(needed)}; "
            "add it with: gformat convert FILE NEW --layout both"
        )
    layout = relation.primary
    weights = None
    if layout.weights is not None:
        weights = layout.weights.read(0, layout.num_edges)
    counts = {relation.src.name: relation.src.num_nodes, relation.dst.name: relation.dst.num_nodes}
    return csr_in_memory(relation.key, *layout.coo(0, layout.num_edges), counts, weights).primary


def csr_in_memory(
    key: RelationKey, src: Array, dst: Array, counts: dict[str, int], weights: Array | None
) -> RelationStore:
    """A CSR of edges that come in the order of their destinations, so that its rows are sorted."""
    src_type, _, dst_type = key
    indptr, indices, order = compress_rows(src, dst, counts[src_type], counts[dst_type])
    if weights is not None:
        weights = weights[order]
    edges = EdgeArrays(indptr, indices, order, weights, row_order="neighbor", layout="csr")
    nodes = {name: NodeArrays(count) for name, count in counts.items()}
    return Store(MemoryParts("the edges in memory", nodes, {key: edges})).relation()
