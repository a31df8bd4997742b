"""Takes apart samples that were drawn together. Each is then what it would have been alone."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from gformat._runtime.arrays import Array, starts_of
from gformat.sampling._frontier import Reached
from gformat.sampling._plan import HopPlan
from gformat.sampling._sample import EdgeList, Sample, SampledNodes
from gformat.sampling._splitting_kernels import split_edges, split_nodes
from gformat.sampling._workspace import Workspace

_INT64 = np.dtype(np.int64)


def split(plan: HopPlan, workspace: Workspace, runs: Array, count: int, width: int) -> list[Sample]:
    """For `count` samples of `width` subgraphs each. `runs` is as `group_by_route` takes it."""
    reached = workspace.reached
    firsts = starts_of(np.array([each.numbering.count for each in reached.values()]))
    indices = plan.recycler.empty((int(firsts[-1]),), _INT64)
    by_type = [_nodes(plan, each, count, width, indices[first:]) for each, first in zip(reached.values(), firsts)]

    num_edges = workspace.edges.count
    counts = np.zeros((count, *runs.shape[1:]), np.int64)
    bounds = np.empty((count, len(plan.routes) + 1), np.int64)
    out = plan.allocate((len(plan.edge_fields) * num_edges,), _INT64)
    offsets = firsts.take(plan.relations.endpoint_types)
    scratch = np.empty(count, np.int64), plan.recycler.empty((num_edges,), _INT64)
    split_edges(workspace.edges.table, runs, plan.edge_fields, indices, offsets, counts, bounds, *scratch, out)
    arrays = plan.edge_arrays(out, num_edges)
    by_hop = not plan.options.induced
    return [
        Sample(dict(zip(reached, nodes)), EdgeList(plan.relations, own_bounds, *arrays, own_counts), by_hop)
        for nodes, own_bounds, own_counts in zip(zip(*by_type), bounds, counts)
    ]


def _nodes(plan: HopPlan, reached: Reached, count: int, width: int, indices: Array) -> list[SampledNodes]:
    keys = reached.numbering.keys
    counts = np.zeros((count, len(reached.counts)), np.int64)
    starts = np.zeros(count + 1, np.int64)
    out = plan.allocate((2 if plan.disjoint else 1, len(keys)), _INT64)  # the nodes, and maybe their subgraphs
    split_nodes(keys, reached.node_bits, width, np.array(reached.counts), counts, starts, indices, out)
    shares = zip(pairwise(starts.tolist()), counts.tolist())
    if plan.disjoint:
        nodes, subgraphs = out
        return [SampledNodes(nodes[start:stop], own, subgraphs[start:stop]) for (start, stop), own in shares]
    (nodes,) = out
    return [SampledNodes(nodes[start:stop], own) for (start, stop), own in shares]
