"""What the loaders share that draw in a way of their own, and so have none of neighbour sampling's options."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.data_columns import declared_time
from gformat._store.relations import RelationStore
from gformat.errors import UsageError
from gformat.torch._loaders.node_inputs import NodeInputs, split_input_nodes
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.source import Source

_OF_NEIGHBOR_SAMPLING = (
    *("direction", "replace", "disjoint", "window", "edge_mask", "joint_fanout", "subgraph_type", "weight_attr"),
    *("time_attr", "strict_time", "temporal_strategy", "merge_relations", "transform_sampler_output", "process_group"),
)


class Numbers:
    """Inputs that are just counted: steps, clusters or events."""

    def __init__(self, count: int) -> None:
        self.count = count

    def take(self, indices: Array) -> Array:
        return indices

    def first(self, count: int) -> Array:
        return np.arange(min(count, self.count))


def node_inputs(source: Source, given: Any, options: Options) -> tuple[str, NodeInputs]:
    """The node type that `input_nodes` names, and its inputs."""
    node_type, nodes = split_input_nodes(source.store, given)
    if options.time_attr is None and (name := declared_time(node_type.data)):
        raise UsageError(f"this loader would show the inputs what is later than their {name!r}; pass time_attr=False")
    nodes, _ = source.input_nodes(node_type.name, nodes, None)
    return node_type.name, NodeInputs(node_type, nodes, None, None, source.reader)


def one_relation(source: Source, loader: str) -> RelationStore:
    if source.store.by_type:
        raise UsageError(f"{loader} needs a graph of one node type and one relation")
    return source.store.relation()


def refuse_sampling_options(options: Options, loader: str) -> None:
    """To ignore a mask or a time would leak what it hides."""
    defaults = Options()
    for name in _OF_NEIGHBOR_SAMPLING:
        value = getattr(options, name)
        if value is not False and value != getattr(defaults, name):
            raise UsageError(f"{loader} has no option {name!r}")
