"""The nodes that were deleted from a graph, and keep only their numbers (spec.md, "Retired nodes")."""

from __future__ import annotations

from functools import partial

import numpy as np

from gformat._container.header import NONE
from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array, read_only
from gformat._runtime.messages import invalid_file
from gformat._store.parts import Parts
from gformat.errors import Fault

_NOBODY = read_only(np.zeros(0, np.int64))


def retired_nodes(parts: Parts, node_type: int) -> Array:
    """Their numbers, ascending and checked."""
    if parts.header.tables[node_type].retired == NONE:
        return _NOBODY
    return parts.kept(("retired", node_type), partial(_read, parts, node_type))


def _read(parts: Parts, node_type: int) -> Array:
    described = parts.header.tables[node_type]
    array = StoredArray(parts.containers[0], described.retired)
    nodes = array.whole()
    if nodes[0] < 0 or nodes[-1] >= described.num_nodes or (nodes[1:] <= nodes[:-1]).any():
        message = f"the retired nodes of {described.name!r} do not ascend from 0 to below {described.num_nodes}"
        raise invalid_file(parts.name, Fault("I13", message, array.key))
    return nodes


def is_among(retired: Array, nodes: Array) -> Array:
    """Whether each of some nodes is in an ascending list."""
    if not len(retired):
        return np.zeros(nodes.shape, bool)
    if 0 < int(retired[-1]) - int(retired[0]) <= 4 * nodes.size:  # a mask of that span is then far quicker
        return np.isin(nodes, retired, kind="table")
    return retired.take(retired.searchsorted(nodes), mode="clip") == nodes
