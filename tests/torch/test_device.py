import pytest
import torch

import gformat
from gformat.torch import NeighborLoader
from tests.torch.batches import exactly
from tests.torch.small_graphs import first, ring, shop

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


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


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_missing_device_is_named_at_once():
    with pytest.raises(gformat.UsageError, match="no CUDA device"):
        NeighborLoader(ring(), [1], device="cuda")


@needs_cuda
@pytest.mark.parametrize("options", [{}, {"threads": 0}, {"threads": 3}, {"num_workers": 1}], ids=str)
def test_batches_on_a_gpu_equal_those_on_the_host(given, options):
    graph = given(ring(wide=torch.randn(8, 1 << 20)))
    expected = exactly(8, NeighborLoader(graph, [1], seed=0))
    sums = []
    for batch in NeighborLoader(graph, [1], seed=0, device="cuda", **options):
        torch.cuda._sleep(20_000_000)  # the batch is dropped before the device has read it
        sums.append(batch.wide.double().sum())
    torch.testing.assert_close(torch.stack(sums).cpu(), torch.stack([each.wide.double().sum() for each in expected]))


@needs_cuda
def test_pinned_batches(graph):
    assert first(NeighborLoader(graph, [1], pin_memory=True)).x.is_pinned()
