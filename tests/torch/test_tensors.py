import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import gformat
from gformat.torch import GltTopology, NeighborLoader, PartitionTensors, glt_id_select, glt_ranges


def test_writes_reach_neither_the_file_nor_other_views(graph, model, path):
    before, tensors = path.read_bytes(), PartitionTensors(graph.partitions[1], copy=False)
    x = tensors.node_data["x"]
    x += 1
    tensors.indices.zero_()
    np.testing.assert_array_equal(tensors.node_data["x"], model.x[15:30])
    model.check(graph)
    assert path.read_bytes() == before and x[0, 0] == model.x[15, 0] + 1


def test_tensors_lie_in_a_map_of_the_file(graph, path):
    tensor = PartitionTensors(graph.partitions[0]).indices
    with open("/proc/self/maps") as maps:
        ranges = [[int(end, 16) for end in line.split()[0].split("-")] for line in maps if str(path) in line]
    assert any(start <= tensor.data_ptr() < stop for start, stop in ranges)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_sparse_tensors(graph, layout):
    for part in getattr(graph, layout):
        matrix = PartitionTensors(part, copy=False).to_sparse()
        np.testing.assert_allclose(matrix.to_dense(), part.to_scipy().toarray())


def test_bfloat16(path):
    x = torch.randn(5, 2).bfloat16()
    gformat.write(path, [0], [4], node_data={"x": x})
    assert torch.equal(PartitionTensors(gformat.open(path).partitions[0]).node_data["x"], x)
    assert torch.equal(next(iter(NeighborLoader(path, [], batch_size=5))).x, x)


def test_a_copy_is_announced_or_refused(path, caplog):
    gformat.write(path, np.zeros(5000, int), np.ones(5000, int), compress=True)
    part = gformat.open(path).partitions[0]
    assert PartitionTensors(part).indices.tolist() == [0] * 5000 and "must be copied: it is compressed" in caplog.text
    with pytest.raises(gformat.UsageError, match="must be copied"):
        PartitionTensors(part, copy=False).to_sparse()


def test_glt_topology(model, path):
    part = model.open(path, index_dtype="int64").partitions[2]
    topology = GltTopology(part, copy=False, global_rows=False)
    topology.share_memory_()
    for each in (topology, pickle.loads(pickle.dumps(topology))):
        arrays = [each.indptr, each.indices, each.edge_ids, each.edge_weights]
        assert [array.dtype for array in arrays] == [torch.int64] * 3 + [torch.float32]
        assert [a.tolist() for a in arrays] == [
            a.tolist() for a in (part.indptr, part.indices, part.edge_ids, part.weights)
        ]
        assert (each.offset, each.layout, each.indices.is_shared()) == (30, "CSC", False)
    assert len(pickle.dumps(topology)) < 2000
    with pytest.raises(gformat.UsageError, match="--index-dtype int64"):
        GltTopology(model.open(path).partitions[2], copy=False, global_rows=False).degrees.sum()


def test_glt_ids_become_rows_of_their_own_partition(graph, model, path):
    assert glt_ranges(graph) == [(0, 15), (15, 30), (30, 45), (45, 60)]
    book, ids = SimpleNamespace(partition_bounds=torch.tensor([15, 30, 45, 60])), torch.tensor([59, 0, 15, 14, 31])
    assert glt_id_select(ids, ids != 0, book).tolist() == [14, 0, 14, 1]
    with pytest.raises(gformat.OutOfRangeError):
        glt_id_select(ids - 1, ids >= 0, book)
    with pytest.raises(gformat.UsageError, match="partition 1 has no nodes"):
        glt_ranges(model.open(path, bounds=[0, 5, 5, 60]))


@pytest.mark.parametrize("layout", ["csc", "csr"])
@pytest.mark.parametrize("global_rows", [False, True])
def test_glt_lists_a_partitions_edges_by_global_numbers(graph, model, layout, global_rows):
    part = getattr(graph, layout)[2]
    topology = pickle.loads(pickle.dumps(GltTopology(part, copy=True, global_rows=global_rows)))
    src, dst, ids, weights = topology.to_coo()
    assert len(ids) == part.num_edges > 0
    model.check_edges(ids.numpy(), src=src, dst=dst, weights=weights)
    own, other = (topology.to_csc, topology.to_csr) if layout == "csc" else (topology.to_csr, topology.to_csc)
    assert own()[layout == "csc"] is topology.indptr
    with pytest.raises(gformat.UsageError, match="--layout both"):
        other()


def test_glt_rows_can_be_node_numbers_as_its_negative_sampler_assumes(graph, model, caplog):
    topology = GltTopology(graph.csc[2], copy=True, global_rows=True)
    assert topology.degrees.tolist() == [0] * 30 + np.bincount(model.dst, minlength=60)[30:45].tolist()
    assert topology.row_count == 45 and not caplog.text
    with pytest.raises(gformat.UsageError, match="global_rows=True for GLT's negative and subgraph samplers"):
        GltTopology(graph.csc[2], copy=True)


def test_glt_is_never_patched(graph, monkeypatch):
    sampler = type("NeighborSampler", (), {"lazy_init_subgraph_op": lambda self: None})
    before = dict(vars(sampler))
    monkeypatch.setitem(sys.modules, "graphlearn_torch.sampler", SimpleNamespace(NeighborSampler=sampler))
    assert len(GltTopology(graph.csc[1], copy=True, global_rows=False).indptr) == 16
    assert dict(vars(sampler)) == before
