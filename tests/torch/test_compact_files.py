"""All that reads a graph gives the same from a file with sparse rows and quantized data as from its plain copy."""

import numpy as np
import pytest
import torch

import gformat
from gformat.ops import Subgraph, edge_softmax, sddmm
from gformat.torch import FeatureStore, GltTopology, LinkNeighborLoader, NeighborLoader, PartitionTensors, to_pyg
from tests.graphs import random_model

NODES = np.arange(0, 200, 3)


def filters(g):
    selected = Subgraph(g).select_nodes(dst=NODES)
    results = [Subgraph(g), Subgraph(g).select_nodes(src=NODES), selected, selected.sample_neighbors(2, rng_seed=0)]
    return [(each.src, each.dst, each.edge_ids, each.edge_data["attr"]) for each in results]


def attention(g):
    return edge_softmax(g, sddmm(g, g.node_data["x"], g.node_data["x"], "dot"))


def loaders(g):
    batches = [*NeighborLoader(g, [2, 2], batch_size=99, seed=0), *LinkNeighborLoader(g, [2], batch_size=99, seed=0)]
    return [(batch.n_id, batch.edge_index, batch.x, batch.attr) for batch in batches]


def pyg(g):
    stored = FeatureStore(g).get_tensor(group_name=None, attr_name="x", index=torch.from_numpy(NODES))
    data = to_pyg(g)
    return data.edge_index, data.x, data.attr, stored


def tensors(g):
    own = PartitionTensors(g.csc[1], copy=True)
    glt = GltTopology(g.csc[1], copy=True, global_rows=False)
    return own.to_sparse().to_dense(), own.node_data["x"], own.edge_data["attr"], glt.indptr, glt.degrees


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compact")
    compact = random_model(num_nodes=200, num_edges=150).write(folder / "a.gf", indptr="sparse", feature_dtype="qint4")
    gformat.convert(compact, folder / "b.gf", indptr="dense", feature_dtype="float32")
    assert gformat.inspect(compact)["features"] == ["quantized-data", "sparse-rows"]
    assert gformat.inspect(folder / "b.gf")["features"] == []
    return compact, folder / "b.gf"


@pytest.mark.parametrize("access", ["mmap", "read"])
@pytest.mark.parametrize("read", [filters, attention, loaders, pyg, tensors])
def test_the_results_are_equal(files, read, access):
    compact, plain = files
    torch.testing.assert_close(read(gformat.open(compact, access=access)), read(gformat.open(plain)), rtol=0, atol=0)
