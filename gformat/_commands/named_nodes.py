"""From the ids that a user names to the nodes of one type."""

from __future__ import annotations

import numpy as np

from gformat._rows.id_search import find_nodes
from gformat._runtime.arrays import Array
from gformat._store.nodes import NodeTypeStore
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError


def named_nodes(store: Store, ids: Array, type_name: str | None) -> tuple[NodeTypeStore, Array]:
    """Without a name, the node type is the only one that has all the ids."""
    candidates = list(store.node_types.values())
    if type_name is not None:
        candidates = [store.node_type(type_name)]
    matches = []
    found_anywhere = np.zeros(len(ids), bool)
    for node_type in candidates:
        nodes, found = find_nodes(node_type.ids, ids)
        found_anywhere |= found
        if found.all():
            matches.append((node_type, nodes.astype(np.int64)))
    if not found_anywhere.all():
        (absent,) = ids[~found_anywhere][:1].tolist()
        raise NotFoundError(f"{store.name} has no {type_name or 'node'} with the id {absent!r}")
    if not matches:
        raise UsageError(f"the ids are of different node types of {store.name}; give those of one")
    if len(matches) > 1:
        names = [node_type.name for node_type, _ in matches]
        raise UsageError(f"the id {ids.tolist()[0]!r} is in the node types {names}; pick one with --node-type")
    return matches[0]
