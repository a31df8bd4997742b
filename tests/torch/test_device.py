import pytest
import torch

import gformat
from gformat.torch import NeighborLoader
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
