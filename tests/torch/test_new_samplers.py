"""A new kind of loader is a sampler and a few lines. All else comes from `Loader`, for a file and a `Data` alike."""

import numpy as np
import pytest
import torch

from gformat.sampling._nodes import HopSampler, around_nodes
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.neighbors import hop_plan
from gformat.torch._loaders.node_inputs import NodeInputs
from tests.torch.batches import exactly
from tests.torch.small_graphs import ring


class WithAStranger(HopSampler):
    """The edges among the seeds and one random node."""

    def sample(self, seeds, rng_seed):
        nodes = np.union1d(seeds.nodes, np.random.default_rng(rng_seed).integers(8))
        (sample,) = around_nodes(self.plan, {"node": nodes}, {}, [rng_seed])
        sample.metadata = (nodes.searchsorted(seeds.nodes),)
        return sample

    def describe(self, metadata):
        return {"node": {"root_index": metadata[0]}}


class StrangerLoader(Loader):
    def __init__(self, data, **options):
        def setup(source, options):
            inputs = NodeInputs(source.store.node_type(), None, None, None, source.reader)
            return inputs, WithAStranger(hop_plan(source, [], options))

        self._start(data, setup, None, {"subgraph_type": "induced", **options})


def digest(batches):
    return [(batch.n_id.tolist(), batch.edge_attr.tolist()) for batch in batches]


@pytest.mark.parametrize("options", [{"threads": 2}, {"num_workers": 1}], ids=str)
def test_it_gets_data_threads_workers_ranks_devices_and_resuming(given, options):
    graph = given(ring(edge_attr=torch.arange(8)[:, None] + 10))
    same = {"batch_size": 2, "shuffle": True, "seed": 0}
    expected = exactly(4, StrangerLoader(graph, **same))
    for batch in expected:
        src, dst = batch.n_id[batch.edge_index]
        assert sorted(src.tolist()) == [node for node in batch.n_id.tolist() if (node + 1) % 8 in batch.n_id]
        assert batch.x[:, 0].tolist() == batch.n_id.tolist() and torch.equal(batch.edge_attr[:, 0], src + 10)
        assert torch.equal(dst, (src + 1) % 8)
    assert digest(StrangerLoader(graph, **same, **options)) == digest(expected)

    stopped, resumed = (StrangerLoader(graph, **same, **options) for _ in range(2))
    next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    assert digest(resumed) == digest(expected[1:])

    shares = [StrangerLoader(graph, **same, rank=rank, world_size=2) for rank in range(2)]
    roots = [node for share in shares for batch in share for node in batch.n_id[batch.root_index].tolist()]
    assert sorted(roots) == list(range(8))
    assert next(iter(StrangerLoader(graph, device="meta"))).x.is_meta
