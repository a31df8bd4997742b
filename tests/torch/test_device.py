import numpy as np
import pytest
import torch

import gformat
from gformat.torch import NeighborLoader
from gformat.torch._loaders.device import Transfer
from tests.torch.small_graphs import first, ring, shop


@pytest.mark.parametrize("options", [{}, {"threads": 1}, {"num_workers": 1}], ids=str)
def test_batches_move_after_their_transform(given, options):
    def transform(batch):
        assert batch["user"].x.is_cpu
        return {"batch": batch, "more": (torch.ones(1), "text")}

    result = first(NeighborLoader(given(shop()), [1], "user", device="meta", transform=transform, **options))
    tensors = [value for store in result["batch"].stores for value in store.values() if torch.is_tensor(value)]
    assert len(tensors) > 5 and all(tensor.is_meta for tensor in [*tensors, result["more"][0]])


def test_the_data_stays_where_it_is():
    data = ring(u=torch.ones(1, 3))
    assert first(NeighborLoader(data, [1], device="meta")).u.is_meta and data.u.is_cpu


def test_what_holds_tensors_moves_too():
    frames = pytest.importorskip("torch_frame")
    frame = frames.TensorFrame({frames.numerical: ring().x}, {frames.numerical: ["a"]})
    assert first(NeighborLoader(ring(tf=frame), [1], device="meta")).tf.device.type == "meta"
    assert frame.device.type == "cpu"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_missing_device_is_named_at_once():
    with pytest.raises(gformat.UsageError, match="no CUDA device"):
        NeighborLoader(ring(), [1], device="cuda")


def write_features(path, **options):
    """Node 0 is a neighbour of all nodes, and so the most wanted."""
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 3, 3)).astype(np.float32)
    node_data = {"x": x, "odd": random.integers(0, 9, (200, 3), np.uint8), "y": np.arange(200)}
    src = np.concatenate([np.zeros(200, int), random.integers(0, 200, 600)])
    gformat.write(path, src, np.arange(800) % 200, node_data=node_data, num_partitions=3, **options)


@pytest.mark.parametrize("free", [1 << 30, 4000, 0])
@pytest.mark.parametrize(
    ("written", "options"),
    [
        ({}, {}),
        ({}, {"merge_relations": True, "threads": 2}),
        ({"compress": True}, {"num_workers": 1}),
        ({"feature_dtype": "qint8"}, {}),
        ({"feature_dtype": "qint4"}, {}),
        ({"feature_dtype": "bfloat16"}, {}),
    ],
    ids=str,
)
def test_features_that_are_kept_on_the_device_change_no_batch(path, monkeypatch, caplog, written, options, free):
    """The host stands in for a device with so much free memory."""
    write_features(path, **written)
    same = {"batch_size": 50, "seed": 0, **options}
    expected = list(NeighborLoader(path, [3, 2], **same))
    monkeypatch.setattr(Transfer, "free_bytes", lambda _: free)
    with caplog.at_level("INFO", "gformat"):
        batches = list(NeighborLoader(path, [3, 2], device="cpu", **same))
    torch.testing.assert_close(*([each.to_dict() for each in side] for side in (batches, expected)), rtol=0, atol=0)
    assert ("features on cpu" in caplog.text) == (free > 0)


def test_the_most_wanted_rows_are_kept_once_for_all_loaders(path, monkeypatch):
    write_features(path)
    graph = gformat.open(path, access="read")
    room = iter([4 * 39, 0])  # a quarter of it holds one node's features, and then none is left
    monkeypatch.setattr(Transfer, "free_bytes", lambda _: next(room))
    loaders = [NeighborLoader(graph, [], [0, 1], node_data=["x", "odd"], device="cpu") for _ in range(2)]
    for loader in loaders:
        reads = []
        for node in (0, 1):
            before = loader.io_stats
            assert loader([node]).x.tolist() == graph.node_data["x"][[node]].tolist()
            reads.append((loader.io_stats - before).hits + (loader.io_stats - before).misses)
        assert reads == [0, 2]
