"""Two gloo ranks on loopback. Each runs this file as a script, with its own part, and compares with the whole file."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch.distributed as dist

import gformat
from gformat.sampling import NeighborSampler
from gformat.torch import DistributedNeighborSampler, LinkNeighborLoader, NeighborLoader


def test_ranks_get_what_one_process_gets(graph, path, tmp_path):
    words = [[f"word {node % 5}"] * (node % 3) for node in range(60)]
    gformat.update(path, node_data={"words": words, "title": [f"é{node}" * 99 for node in range(60)]})
    parts = gformat.split(path, tmp_path / "parts", groups=2)
    environment = {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen([sys.executable, __file__, str(rank), path, part], env=os.environ | environment)
        for rank, part in enumerate(parts)
    ]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()


def assert_same(found, expected):
    for name in ("nodes", "src", "dst", "edge_ids", "weights", "num_sampled_nodes", "subgraphs", "link_dst"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
    np.testing.assert_array_equal(found.edge_data["attr"], expected.edge_data["attr"])


def run_rank(rank, whole, part):
    assert list(part.present_partitions) == [2 * rank, 2 * rank + 1] and part.partitions[2 * rank].offset == 30 * rank
    seeds = np.arange(rank, 60, 7)
    for options in [{}, {"weighted": True}, {"replace": True, "direction": "out"}, {"induced": True}, {"time": "time"}]:
        ours, alone = DistributedNeighborSampler(part, [3, 2], **options), NeighborSampler(whole, [3, 2], **options)
        times = {"times": 12} if "time" in options else {}
        for nodes in (seeds, seeds[: 3 * rank]):
            assert_same(ours.sample(nodes, rank, **times), alone.sample(nodes, rank, **times))
        links = {"negatives": 1, "exclude": True, **times}
        assert_same(ours.sample_links(seeds, seeds // 2, 5, **links), alone.sample_links(seeds, seeds // 2, 5, **links))
    np.testing.assert_array_equal(ours.node_data("x", seeds[::-1]), whole.node_data["x"][seeds[::-1]])
    np.testing.assert_array_equal(ours.degrees(seeds), whole.in_degrees()[seeds])
    np.testing.assert_array_equal(ours.degrees(seeds, "out"), whole.out_degrees()[seeds])
    with pytest.raises(gformat.GFormatError, match="out of range" if rank else "rank 1 failed"):
        ours.sample([60 * rank], times=0)
    with pytest.raises(gformat.UsageError, match="other fanouts"):
        DistributedNeighborSampler(part, [1 + rank])
    options = {"batch_size": 8, "shuffle": True, "seed": 0, "rank": rank, "world_size": 2}
    loaders = (
        NeighborLoader(part, [2, 2], process_group=dist.group.WORLD, **options),
        NeighborLoader(whole, [2, 2], **options),
    )
    for found, expected in zip(*loaders, strict=True):
        assert all(found[name].equal(expected[name]) for name in ("x", "y", "edge_index", "e_id", "edge_weight"))
        assert found.words == expected.words
        assert found.title == [f"é{node}" * 99 for node in found.n_id.tolist()]
    together = {"process_group": dist.group.WORLD, "batch_size": 2}
    with pytest.warns(match="the same inputs"):
        NeighborLoader(part, [2], **together)
    assert len(NeighborLoader(part, [2], range(2 + rank), **together)) == 2
    assert len(LinkNeighborLoader(part, [2], **together)) == whole.num_edges // 4
    with pytest.raises(gformat.UsageError, match="list the links"):
        LinkNeighborLoader(part, [2])
    assert [batch.n_id[0] for batch in NeighborLoader(part, [2], [40 - rank], **together)] == [40 - rank]


if __name__ == "__main__":
    dist.init_process_group("gloo", f"file://{sys.argv[2]}.store", rank=int(sys.argv[1]), world_size=2)
    run_rank(dist.get_rank(), gformat.open(sys.argv[2]), gformat.open(sys.argv[3]))
    dist.destroy_process_group()
