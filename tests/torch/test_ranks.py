"""Loaders on several ranks: with the whole graph on each, with a part on each, and under Lightning."""

import itertools

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch.utils.data import DistributedSampler

import gformat
from gformat.torch import LinkNeighborLoader, NeighborLoader
from tests.graphs import CITES, WRITES
from tests.torch.batches import check_batch, exactly
from tests.torch.ranks import from_both, on_two_ranks
from tests.torch.small_graphs import first, links_of, ring, seeds_of


def flat(lists):
    return sorted(itertools.chain.from_iterable(lists))


def test_loaders_made_anew_differ_and_still_share_out_all_inputs(graph):
    def epoch(rank):
        return seeds_of(NeighborLoader(graph, [], batch_size=8, shuffle=True, rank=rank, world_size=2))

    orders = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        orders.append(epoch(0))
        assert flat(orders[-1] + epoch(1)) == list(range(60))
    assert orders[0] == orders[1] != orders[2] != epoch(0)


def test_another_ranks_drawn_order_is_not_resumed_in_silence(graph):
    loaders = [NeighborLoader(graph, [], batch_size=8, shuffle=True, rank=rank, world_size=2) for rank in range(2)]
    first(loaders[0])
    with pytest.raises(gformat.UsageError, match="rank 0 drew the order"):
        loaders[1].load_state_dict(loaders[0].state_dict())


def with_whole_graphs(rank, graph):
    negatives = links_of(first(LinkNeighborLoader(graph, [1], [[0], [1]], neg_sampling_ratio=4, seed=7)))
    assert len(set(map(tuple, from_both(negatives)))) == 2
    by_sampler = NeighborLoader(graph, [1], batch_size=8, sampler=DistributedSampler(range(60)))
    for loader in (by_sampler, NeighborLoader(graph, [1], batch_size=8, shuffle=True, world_size=2)):
        epochs = []
        for epoch in range(2):
            loader.sampler.set_epoch(epoch)
            epochs.append(from_both(seeds_of(loader)))
            assert flat(epochs[-1][0] + epochs[-1][1]) == list(range(60)) and list(map(len, epochs[-1])) == [4, 4]
        assert epochs[0][rank] != epochs[1][rank]


def with_parts(rank, model, whole, parts):
    part, together = gformat.open(parts[rank]), {"process_group": dist.group.WORLD, "batch_size": 2}
    uneven = seeds_of(NeighborLoader(part, [1], [range(6), [40, 41]][rank], **together))
    assert uneven == [[[0, 1], [2, 3], [4, 5]], [[40], [41], [40]]][rank]
    one_has_none = seeds_of(NeighborLoader(part, [1], range(3 * rank), **together))
    assert from_both(one_has_none) == [[[], []], [[0, 1], [2]]]
    by_samplers = seeds_of(NeighborLoader(part, [1], sampler=[[7], [1, 2, 3]][rank], **together))
    assert from_both(by_samplers) == [[[7], [7]], [[1, 2], [3]]]

    masked = from_both(flat(seeds_of(NeighborLoader(part, [1], "early", shuffle=True, **together))))
    assert masked == [list(range(10)), list(range(10, 20))]
    together["batch_size"] = 64
    for links, expected in ((None, np.arange(400)), ("val", np.flatnonzero(model.time < 5))):
        ids = []
        for batch in LinkNeighborLoader(part, [2], links, "time", neg_sampling_ratio=1, shuffle=True, **together):
            check_batch(batch, model)
            count = len(batch.input_id)
            src, dst = batch.n_id[batch.edge_label_index[:, :count]]
            model.check_edges(batch.input_id.numpy(), src=src, dst=dst, time=batch.edge_label[:count] - 1)
            ids += batch.input_id.tolist()
        assert flat(from_both(ids)) == expected.tolist()

    options = {"input_nodes": "early", "batch_size": 3, "shuffle": True, "seed": 1, "rank": rank, "world_size": 2}
    for timing in ({}, {"time_attr": "y", "edge_mask": "val"}):
        expected = [batch.e_id.tolist() for batch in NeighborLoader(whole, [2, 2], **options, **timing)]
        for prefetching in ({}, {"threads": 0}, {"threads": 3}, {"num_workers": 1}):
            loader = NeighborLoader(part, [2, 2], process_group=dist.group.WORLD, **options, **timing, **prefetching)
            first(loader)  # leaves the batches that were made ahead
            loader.set_epoch(0)
            found = []
            for batch in loader:
                dist.all_reduce(torch.ones(1))  # as gradients are, while the next batch is exchanged
                found.append(batch.e_id.tolist())
            assert found == expected

    saved = NeighborLoader(part, [2], range(rank, 9, 2), shuffle=True, process_group=dist.group.WORLD)
    batches = iter(saved)
    next(batches)
    resumed = NeighborLoader(part, [2], range(rank, 9, 2), shuffle=True, process_group=dist.group.WORLD)
    resumed.load_state_dict(from_both(saved.state_dict())[0])
    assert seeds_of(resumed) == seeds_of(batches) != []
    with pytest.raises(gformat.GFormatError, match="out of range" if rank else "rank 1 failed"):
        NeighborLoader(part, [1], [60 * rank], **together)
    with pytest.raises(gformat.UsageError, match="other node_data"):
        NeighborLoader(part, [1], [rank], node_data=[["x"], ["y"]][rank], **together)
    batch = first(NeighborLoader(part, [2], [rank], edge_data=["edge_weight"], **together))
    assert batch.num_edges and "attr" not in batch
    model.check_edges(batch.e_id.numpy(), weights=batch.edge_weight)


def with_typed_parts(rank, whole, part):
    """Random mixes of options. Rank 1 has no links, and still has to answer."""
    rng = np.random.default_rng(0)
    choices = [
        [{}, {"edge_mask": "keep"}],
        [{}, {"exclude": True}],
        [{}, {"subgraph_type": "induced"}, {"disjoint": True}],
        [{}, {"joint_fanout": True, "merge_relations": True}],
        [{}, {"neg_sampling": {"mode": "triplet", "dst_weight": "born"}}, {"neg_sampling_ratio": 2}],
        [{}, {"time_attr": "born"}, {"time_attr": "born", "temporal_strategy": "last"}],
    ]
    count = 0 if rank else 6
    links = WRITES, [np.arange(count), np.arange(count) * 6]
    for _ in range(12):
        options = {"batch_size": 4, "seed": 3}
        for each in choices:
            options |= each[rng.integers(len(each))]
        if "time_attr" in options:
            options["edge_label_time"] = np.arange(count) + 3
        found = exactly(2, LinkNeighborLoader(part, [3, 2], links, process_group=dist.group.WORLD, **options))
        for ours, alone in zip(found, LinkNeighborLoader(whole, [3, 2], links, **options)):
            torch.testing.assert_close(ours.to_dict(), alone.to_dict(), rtol=0, atol=0, msg=str(options))


def with_links_of_all_relations(whole, part):
    options = {"merge_relations": True, "edge_mask": "keep", "neg_sampling_ratio": 1, "batch_size": 99, "seed": 3}
    options |= {"shuffle": True, "world_size": 2}
    found = exactly(3, LinkNeighborLoader(part, [2], "keep", process_group=dist.group.WORLD, **options))
    for ours, alone in zip(found, LinkNeighborLoader(whole, [2], "keep", **options)):
        torch.testing.assert_close(ours.to_dict(), alone.to_dict(), rtol=0, atol=0)


def write_typed(path):
    rng = np.random.default_rng(0)
    counts = {"author": 30, "paper": 40}
    edges = {}
    for key in (WRITES, CITES):
        src, dst = (rng.integers(counts[name], size=150) for name in key[::2])
        edges[key] = gformat.Edges(src, dst, edge_data={"keep": rng.random(150) < 0.7})
    node_data = {name: {"born": np.arange(count) * 7 % 10} for name, count in counts.items()}
    gformat.write_hetero(path, edges, node_data=node_data, num_nodes=counts, undirected=True, num_partitions=4)
    return path


def both_ways(rank, model, path, parts, typed):
    with_whole_graphs(rank, gformat.open(path))
    with_parts(rank, model, gformat.open(path), parts)
    with_typed_parts(rank, gformat.open(typed), gformat.open(typed, partitions=[rank, rank + 2]))
    with_links_of_all_relations(gformat.open(typed), gformat.open(typed, partitions=[rank, rank + 2]))


def test_two_ranks(model, path, tmp_path):
    node_data = {"x": model.x, "y": model.y, "early": np.arange(60) < 20}
    model.write(path, node_data=node_data, edge_data={"attr": model.attr, "time": model.time, "val": model.time < 5})
    parts = gformat.split(path, tmp_path / "parts", groups=2)
    on_two_ranks(tmp_path, both_ways, model, path, parts, write_typed(tmp_path / "typed.gf"))


def recording_module(make_loader=None):
    import lightning

    class Recorder(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))
            self.epochs = {}

        def training_step(self, batch, _):
            assert batch.num_edges == 0 and batch.marked  # the options and the transform have come along
            self.epochs.setdefault(self.current_epoch, []).append(batch.n_id.tolist())
            return self.weight * batch.x.sum()

        def predict_step(self, batch, _):
            return batch.n_id.tolist()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    if make_loader is not None:
        Recorder.train_dataloader = lambda self: make_loader()
    return Recorder()


def trainer(**options):
    import lightning

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return lightning.Trainer(accelerator="cpu", enable_model_summary=False, **quiet, **options)


def make_loader(**options):
    data = ring(edge_keep=torch.zeros(8, dtype=torch.bool))
    options = {"batch_size": 2, "shuffle": True, "edge_mask": "edge_keep", **options}
    return NeighborLoader(data, [1], transform=lambda batch: batch.update({"marked": True}), **options)


def link_loader(path):
    """Each of the ring's links, and its batch under the names that the module records."""

    def transform(batch):
        return batch.update({"marked": True, "n_id": batch.input_id})

    return LinkNeighborLoader(path, [], batch_size=2, shuffle=True, neg_sampling_ratio=1, transform=transform)


def under_lightning(rank, folder):
    in_hook, plain, by_hand = recording_module(make_loader), recording_module(), recording_module()
    for module, loader in ((in_hook, None), (plain, make_loader()), (by_hand, make_loader(rank=rank, world_size=2))):
        torch.manual_seed(0)
        trainer(strategy="ddp", devices=2, max_epochs=2).fit(module, loader)
        ranks = from_both(module.epochs)
        for epoch in range(2):
            assert flat(ranks[0][epoch] + ranks[1][epoch]) == list(range(8)) and len(ranks[rank][epoch]) == 2
        assert module.epochs[0] != module.epochs[1]
    links = recording_module()
    trainer(strategy="ddp", devices=2, max_epochs=1).fit(links, link_loader(folder / "ring.gf"))
    assert flat(flat(each[0] for each in from_both(links.epochs))) == list(range(8))
    predicted = trainer(strategy="ddp", devices=2).predict(plain, make_loader(shuffle=False))
    assert flat(flat(from_both(predicted))) == list(range(8))
    resumes_whole_epochs(folder, 2, strategy="ddp", devices=2)


def resumes_whole_epochs(folder, steps, **options):
    before = trainer(max_epochs=1, **options)
    before.fit(recording_module(), make_loader())
    before.save_checkpoint(folder / "saved.ckpt")
    module = recording_module()
    trainer(max_epochs=3, **options).fit(module, make_loader(), ckpt_path=folder / "saved.ckpt")
    assert {epoch: len(batches) for epoch, batches in module.epochs.items()} == {1: steps, 2: steps}


@pytest.mark.filterwarnings("ignore")
def test_lightning(tmp_path):
    pytest.importorskip("lightning")
    resumes_whole_epochs(tmp_path, 4)
    gformat.torch.from_pyg(ring(), tmp_path / "ring.gf")
    on_two_ranks(tmp_path, under_lightning, tmp_path)
