"""Inputs that a script written for PyG passes, and that could be taken for something else."""

import numpy as np
import pytest
import torch

import gformat
from gformat.torch import NeighborLoader


@pytest.fixture
def g(path):
    data = {"mask": (np.arange(40) >= 37).astype(np.int64), "age": np.arange(40)}
    gformat.write(path, np.arange(40), np.roll(np.arange(40), 1), node_data=data)
    return gformat.open(path)


def seeds(loader):
    return [node for batch in loader for node in batch.n_id[: batch.batch_size].tolist()]


def test_a_mask_of_zeros_and_ones_is_never_taken_for_nodes(g):
    for mask in ("mask", g.node_data["mask"], g.node_data["mask"] == 1):
        assert seeds(NeighborLoader(g, [1], mask)) == [37, 38, 39]
    with pytest.raises(gformat.UsageError, match="make it bool"):
        NeighborLoader(g, [1], g.node_data["mask"][:])
    with pytest.raises(gformat.UsageError, match="must be a mask"):
        NeighborLoader(g, [1], "age")


def test_without_a_seed_torch_gives_it_and_a_state_keeps_it(g):
    def loader(torch_seed):
        torch.manual_seed(torch_seed)
        return NeighborLoader(g, [1], batch_size=8, shuffle=True)

    assert seeds(loader(1)) == seeds(loader(1)) != seeds(loader(2))
    assert seeds(loader(1)) != seeds(NeighborLoader(g, [1], batch_size=8, shuffle=True))  # one made anew each epoch
    resumed = loader(2)
    resumed.load_state_dict(loader(1).state_dict())
    assert seeds(resumed) == seeds(loader(1))
