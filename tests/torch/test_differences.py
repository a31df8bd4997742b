"""Each row of the manual's two tables of differences from PyG, in their order, unless another test has it."""

import os

import pytest
import torch
from torch_geometric.data import Data

import gformat
from gformat.torch import FeatureStore, GraphStore, LinkNeighborLoader, NeighborLoader, from_pyg
from tests.torch.small_graphs import RATES, first, ring, shop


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


def test_a_subclass_is_told_that_its_hook_is_not_called():
    class Filtering(NeighborLoader):
        def filter_fn(self, batch):
            return None

    with pytest.warns(match="does not call its filter_fn"):
        assert first(Filtering(ring(), [1])) is not None


def test_the_order_of_a_nodes_edges(both):
    of_file, of_data = both(NeighborLoader, Data(edge_index=torch.tensor([[2, 1], [0, 0]]), num_nodes=3), [-1])
    assert (of_file.n_id.tolist(), of_data.n_id.tolist()) == ([0, 1, 2], [0, 2, 1])


def test_the_order_of_the_seeds_of_links(both):
    of_file, of_data = both(LinkNeighborLoader, ring(), [], [[5], [2]])
    assert (of_file.n_id.tolist(), of_data.n_id.tolist()) == ([5, 2], [2, 5])


def test_the_subgraphs_of_pairs(both):
    negatives = {"mode": "binary", "src_weight": torch.eye(8)[4], "dst_weight": torch.eye(8)[6]}
    of_file, of_data = both(LinkNeighborLoader, ring(), [1], [[0], [1]], disjoint=True, neg_sampling=negatives)
    assert sorted(zip(of_file.batch.tolist(), of_file.n_id.tolist()))[:4] == [(0, 0), (0, 1), (0, 7), (1, 3)]
    assert of_data.batch.tolist() == [0] * 8 and of_data.n_id.tolist().count(0) == 2


def test_a_relation_without_fanouts(path):
    from_pyg(shop(), path)
    assert first(NeighborLoader(path, {RATES: [1]}, "item")).edge_types == [RATES]


@pytest.mark.parametrize("kind", ["induced", "bidirectional"])
def test_counts_of_nodes(both, kind):
    of_file, of_data = both(NeighborLoader, ring(), [1], subgraph_type=kind)
    assert of_file.num_sampled_nodes == [1, 1] and "num_sampled_nodes" not in of_data
    assert "num_nodes" in of_file and "num_nodes" not in of_data


def test_the_ids_of_added_reverses(both):
    data = shop()
    del data["rated_by"]
    data["item", "rev_rates", "user"].edge_index = data[RATES].edge_index
    of_file, of_data = both(NeighborLoader, data, [1], ("user", [1]), subgraph_type="bidirectional")
    assert of_file[RATES].e_id.tolist() == [1] and "e_id" not in of_data[RATES]


def test_where_the_transform_runs(both):
    of_file, of_data = both(NeighborLoader, ring(), [1], num_workers=1, transform=lambda _: os.getpid())
    assert of_file == os.getpid() != of_data


def test_a_files_sample_cannot_be_transformed(graph):
    with pytest.raises(gformat.UsageError, match="needs a Data"):
        NeighborLoader(graph, [1], transform_sampler_output=print)
