"""Each row of the manual's two tables of differences from PyG, in their order, unless another test has it."""

import pytest
import torch
from torch_geometric.data import Data

import gformat
from gformat.torch import FeatureStore, GraphStore, NeighborLoader, from_pyg
from tests.torch.small_graphs import first, ring


@pytest.fixture
def both(path):
    """The first batch from a file, and that from the `Data` itself."""

    def both(kind, data, *arguments, **options):
        from_pyg(data, path, force=True)
        return [first(kind(graph, *arguments, **options)) for graph in (path, data)]

    return both


def test_later_arguments_go_by_keyword():
    with pytest.raises(TypeError, match="positional"):
        NeighborLoader(ring(), [1], None, None, True)


def test_pygs_hooks_and_stores_are_refused(graph):
    for name in ("neighbor_sampler", "collate_fn", "custom_cls"):
        with pytest.raises(gformat.UsageError, match=name):
            NeighborLoader(ring(), [1], **{name: object()})
    with pytest.raises(gformat.UsageError, match="NodeLoader"):
        NeighborLoader((FeatureStore(graph), GraphStore(graph)), [1])


def test_the_order_of_a_nodes_edges(both):
    of_file, of_data = both(NeighborLoader, Data(edge_index=torch.tensor([[2, 1], [0, 0]]), num_nodes=3), [-1])
    assert (of_file.n_id.tolist(), of_data.n_id.tolist()) == ([0, 1, 2], [0, 2, 1])


def test_a_file_always_knows_its_number_of_nodes(both):
    of_file, of_data = both(NeighborLoader, ring(), [1])
    assert "num_nodes" in of_file and "num_nodes" not in of_data
