"""Kernels trust no number in the file: opening does not read the arrays, so damage reaches them."""

import numpy as np
import pytest

import gformat
from gformat import ops
from gformat.sampling import NeighborSampler, induced_subgraph, padded_neighbors

ALL = np.arange(60)
ACTIONS = {
    "uniform": lambda graph: NeighborSampler(graph, [-1, 2]).sample(ALL, 0),
    "weighted": lambda graph: NeighborSampler(graph, [500], weighted=True).sample(ALL, 0),
    "induced": lambda graph: induced_subgraph(graph, ALL),
    "padded": lambda graph: padded_neighbors(graph, ALL),
    "spmm": lambda graph: ops.spmm(graph, np.ones((60, 16), np.float32)),
    "sddmm": lambda graph: ops.sddmm(graph, np.ones((60, 4)), np.ones((60, 4))),
    "scipy": lambda graph: graph.to_scipy(),
}


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
@pytest.mark.parametrize("name", ["indptr", "indices"])
def test_a_damaged_number_raises(model, path, name, value, action):
    array = np.array(getattr(model.open(path).partitions[1], name))
    before = array.tobytes()
    array[3] = value
    path.write_bytes(path.read_bytes().replace(before, array.tobytes()))
    with pytest.raises(gformat.FormatError):
        ACTIONS[action](gformat.open(path))
