import itertools
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE, to_hetero
from torch_geometric.sampler import HeteroSamplerOutput, NegativeSampling, NumNeighbors

import gformat
from gformat._runtime import allocation
from gformat.torch import LinkNeighborLoader, NeighborLoader, to_pyg
from tests.graphs import CITES, REVERSE, WRITES, write_papers
from tests.torch.batches import check_batch, exactly


def digest(batches):
    return [(batch.n_id.tolist(), batch.e_id.tolist(), batch.x.tolist()) for batch in batches]


def test_batches_hold_real_edges_and_their_data(graph, model):
    seeds = torch.arange(59, 10, -1)
    batches = list(NeighborLoader(graph, [3, 2], input_nodes=seeds, batch_size=16))
    assert [batch.batch_size for batch in batches] == [16, 16, 16, 1]
    for batch in batches:
        assert isinstance(batch, Data) and batch.validate()
        check_batch(batch, model)
        assert torch.equal(batch.n_id[: batch.batch_size], seeds[batch.input_id])


def test_full_fanout_gives_the_full_graph_output(graph):
    torch.manual_seed(0)
    net, whole = GraphSAGE(3, 8, 2), to_pyg(graph)
    expected = net(whole.x, whole.edge_index)
    for batch in exactly(9, NeighborLoader(graph, [-1, -1], batch_size=7, shuffle=True)):
        counts = {"num_sampled_nodes_per_hop": batch.num_sampled_nodes}
        out = net(batch.x, batch.edge_index, num_sampled_edges_per_hop=batch.num_sampled_edges, **counts)
        torch.testing.assert_close(out[: batch.batch_size], expected[batch.n_id[: batch.batch_size]])


def test_heterogeneous_batches_give_the_full_graph_output(path):
    ends = write_papers(path)
    whole = to_pyg(path)
    net = to_hetero(GraphSAGE(2, 4, 2), whole.metadata())
    authors = torch.randn(30, 2)
    expected = net({"paper": whole["paper"].x, "author": authors}, whole.edge_index_dict)["paper"]
    for batch in exactly(5, NeighborLoader(path, [-1, -1], input_nodes="paper", batch_size=9)):
        assert isinstance(batch, HeteroData) and batch["author"].num_nodes == len(batch["author"].n_id)
        for key, (src, _) in ends.items():
            assert batch[key[0]].n_id[batch[key].edge_index[0]].tolist() == src[batch[key].e_id.numpy()].tolist()
        assert torch.equal(batch[CITES].year, batch[CITES].e_id)
        out = net({"paper": batch["paper"].x, "author": authors[batch["author"].n_id]}, batch.edge_index_dict)["paper"]
        size = batch["paper"].batch_size
        torch.testing.assert_close(out[:size], expected[batch["paper"].n_id[:size]])


@pytest.mark.parametrize(
    "options",
    [{"threads": 3}, {"num_workers": 1}, {"num_workers": 2, "persistent_workers": True}]
    + [
        {"num_workers": 1, "multiprocessing_context": each, "persistent_workers": True}
        for each in ("spawn", "forkserver")
    ],
    ids=str,
)
def test_batches_do_not_depend_on_the_workers(graph, options):
    plain, other = (NeighborLoader(graph, [2, 2], batch_size=8, shuffle=True, seed=0, **each) for each in ({}, options))
    epochs, state = [digest(plain), digest(plain)], torch.get_rng_state()
    assert [digest(other), digest(other)] == epochs and epochs[0] != epochs[1]
    assert torch.equal(state, torch.get_rng_state())


def test_a_star_gives_other_samples_in_each_batch_and_epoch_and_the_same_on_a_rerun(path):
    gformat.write(path, np.arange(1, 1000), np.zeros(999, int))

    def run():
        loader = NeighborLoader(path, [5], input_nodes=[0] * 4, num_workers=2, seed=0)
        return [tuple(batch.n_id.tolist()) for _ in range(2) for batch in loader]

    assert len(set(first := run())) == 8 and run() == first


@pytest.mark.parametrize(
    ("count", "world", "size"), [(60, 1, 7), (49, 3, 4), (50, 4, 3), (9, 2, 2), (2, 3, 5), (7, 2, 1)]
)
def test_ranks_share_the_seeds_in_equal_steps(graph, count, world, size):
    options = {"input_nodes": range(count), "batch_size": size, "shuffle": True, "world_size": world}
    ranks = [[b.n_id.tolist() for b in NeighborLoader(graph, [], rank=r, **options)] for r in range(world)]
    assert {len(each) for each in ranks} == {-(-count // (world * size))}
    seen = [node for rank in ranks for batch in rank for node in batch]
    assert set(seen) == set(range(count)) and all(0 < len(batch) <= size for rank in ranks for batch in rank)
    assert len(seen) == max(count, world * len(ranks[0]))
    dropped = [b.batch_size for r in range(world) for b in NeighborLoader(graph, [], rank=r, drop_last=True, **options)]
    assert dropped == [size] * (count // (world * size) * world)


def test_all_orders_are_equally_likely(graph):
    sampler = NeighborLoader(graph, [], range(8), batch_size=4, shuffle=True, seed=0, rank=0, world_size=2).sampler
    counts = Counter()
    for epoch in range(12000):
        sampler.set_epoch(epoch)
        counts[tuple(np.argsort(list(sampler)))] += 1
    assert len(counts) == 24 and chisquare(list(counts.values())).pvalue > 0.001


def test_shuffling_holds_no_permutation(path):
    gformat.write(path, [1], [2], bounds=[0, 8, 1 << 40])
    batch = next(iter(NeighborLoader(path, [2], batch_size=100, shuffle=True)))
    assert len(set(batch.n_id.tolist())) == 100 and batch.n_id.max() > 1 << 39


def test_resumes_in_the_middle_of_an_epoch(graph):
    first, second = (NeighborLoader(graph, [2], batch_size=8, shuffle=True, threads=2) for _ in range(2))
    first.set_epoch(5)
    batches = iter(first)
    list(itertools.islice(batches, 3))
    second.load_state_dict(first.state_dict())
    second.set_epoch(5)
    assert digest(exactly(5, second)) == digest(batches)
    assert second.state_dict()["epoch"] == 6 and digest(second) == digest(first)
    with pytest.raises(gformat.UsageError, match="batch_size was 8"):
        NeighborLoader(graph, [2], batch_size=9, shuffle=True).load_state_dict(first.state_dict())


def test_masks_data_choice_and_transform(model, path):
    mask = model.y == 1
    graph = model.open(path, node_data={"x": model.x, "train": mask})
    options = {"batch_size": 99, "node_data": ["x"], "edge_data": [], "transform": Data.to_dict}
    for nodes in ("train", torch.from_numpy(mask), graph.node_data["train"]):
        (batch,) = NeighborLoader(graph, [1], nodes, **options)
        assert batch["input_id"].tolist() == np.flatnonzero(mask).tolist()
        assert "x" in batch and not {"train", "attr", "edge_weight"} & set(batch)


def test_time_weights_and_subgraph_types(graph, model):
    times = torch.arange(60) % 20
    loader = NeighborLoader(graph, [4, 4], None, times, time_attr="time", batch_size=25, weight_attr="edge_weight")
    for batch in exactly(3, loader):
        check_batch(batch, model)
        assert batch.num_edges and (batch.time <= batch.seed_time[batch.batch[batch.edge_index[1]]]).all()
    (induced,) = NeighborLoader(graph, [2], [1, 2], batch_size=2, subgraph_type="induced")
    assert sorted(induced.e_id.tolist()) == model.edges_between(induced.n_id, induced.n_id)
    (plain,), (both,) = (
        NeighborLoader(graph, [3, 3], [1], subgraph_type=kind, seed=0) for kind in ("directional", "bidirectional")
    )
    pairs = set(map(tuple, plain.edge_index.T.tolist()))
    assert sorted(map(tuple, both.edge_index.T.tolist())) == sorted(pairs | {pair[::-1] for pair in pairs})
    np.testing.assert_array_equal(both.attr, model.attr[both.e_id])


def test_links_with_binary_negatives(graph, model):
    links, labels = torch.from_numpy(np.stack([model.src[:20], model.dst[:20]])), torch.arange(20) % 3
    real = set(zip(model.src.tolist(), model.dst.tolist()))
    options = {"neg_sampling_ratio": 2, "batch_size": 8, "check_negatives": True, "exclude": True, "num_workers": 1}
    for batch in exactly(3, LinkNeighborLoader(graph, [-1, 2], links, labels, **options)):
        check_batch(batch, model)
        count, pairs = len(batch.input_id), batch.n_id[batch.edge_label_index]
        assert torch.equal(pairs[:, :count], links[:, batch.input_id])
        assert batch.edge_label.tolist() == (labels[batch.input_id] + 1).tolist() + [0] * 2 * count
        assert not real & set(map(tuple, pairs[:, count:].T.tolist()))
        seen = set(map(tuple, batch.n_id[batch.edge_index].T.tolist()))
        assert not any((u, v) in seen or (v, u) in seen for u, v in pairs[:, :count].T.tolist())


def test_the_files_edges_are_the_default_links(graph, model):
    batches = LinkNeighborLoader(graph, [1], batch_size=64, shuffle=True)
    links = {
        edge: tuple(pair)
        for batch in batches
        for edge, pair in zip(batch.input_id.tolist(), batch.n_id[batch.edge_label_index].T.tolist())
    }
    assert links == dict(enumerate(zip(model.src.tolist(), model.dst.tolist())))


def test_labels_and_times_of_the_default_links_are_in_input_order(graph, model, tmp_path):
    labels, times = model.src * 1000 + model.dst, np.arange(len(model.src))
    options = {"edge_label": labels, "edge_label_time": times, "time_attr": "time", "batch_size": 64, "shuffle": True}
    for batch in exactly(-(-len(labels) // 64), LinkNeighborLoader(graph, [1], **options)):
        src, dst = batch.n_id[batch.edge_label_index]
        assert torch.equal(batch.edge_label, src * 1000 + dst) and torch.equal(batch.edge_label_time, batch.input_id)
    gformat.write(tmp_path / "bare.gf", [1, 0], [0, 1], edge_ids=False)
    with pytest.raises(gformat.UsageError, match="no edge ids"):
        LinkNeighborLoader(tmp_path / "bare.gf", [1], edge_label=[1, 2])


def test_a_stored_edge_label_is_not_taken_for_the_links(path):
    gformat.write(path, [0], [1], edge_data={"edge_label": [7]})
    with pytest.raises(gformat.UsageError, match="edge_label"):
        LinkNeighborLoader(path, [1], neg_sampling_ratio=1)


def test_dates_of_seeds_count_as_the_edges_do(path):
    gformat.write(path, [0], [1], edge_data={"time": np.array(["2020-01-01"], "M8[ms]")})
    (batch,) = NeighborLoader(path, [1], [1], np.array(["2020-01-03"], "M8[D]"), time_attr="time")
    assert (batch.seed_time - batch.time).tolist() == [2 * 86_400_000]


def test_times_on_nodes_bar_later_nodes(path):
    edges = {("u", "r", "m"): ([0], [0]), ("m", "s", "m"): gformat.Edges([0], [0], None, None, {"time": [1]})}
    gformat.write_hetero(path, edges, node_data={"u": {"time": [99]}})
    batches = NeighborLoader(path, [1], ("m", [0, 0]), [5, 99], time_attr="time")
    assert [batch["u"].num_nodes for batch in batches] == [0, 1]


def test_bidirectional_batches_of_relations_with_reverses_are_pygs(path):
    write_papers(path)
    options = {"input_nodes": ("paper", range(20)), "batch_size": 20, "seed": 0, "edge_data": []}
    (plain,), (both,) = (
        NeighborLoader(path, NumNeighbors([2, 2]), subgraph_type=kind, sampler=None, **options)
        for kind in ("directional", "bidirectional")
    )
    rows, columns = ({key: ends[at] for key, ends in plain.edge_index_dict.items()} for at in (0, 1))
    expected = HeteroSamplerOutput(plain.n_id_dict, rows, columns, None).to_bidirectional()
    for key in (CITES, WRITES, REVERSE):
        pairs = list(zip(expected.row[key].tolist(), expected.col[key].tolist()))
        assert sorted(map(tuple, both[key].edge_index.T.tolist())) == sorted(pairs) != []
    with pytest.raises(gformat.UsageError, match="Missing number of neighbors"):
        NeighborLoader(path, {WRITES: [1]}, "paper", subgraph_type="bidirectional")


@pytest.mark.parametrize(("exclude", "edges"), [(False, 1), (None, 0), (np.True_, 0), ("edge", 0)])
def test_the_forms_of_exclude(path, exclude, edges):
    gformat.write(path, [0], [1])
    assert [batch.num_edges for batch in LinkNeighborLoader(path, [1], exclude=exclude)] == [edges]


def test_heterogeneous_triplets(path):
    src, dst = write_papers(path)[WRITES]
    links = (WRITES, torch.from_numpy(np.stack([src, dst])))
    options = {"neg_sampling": NegativeSampling("triplet", 3), "batch_size": 50, "exclude": True}
    for batch in exactly(3, LinkNeighborLoader(path, {WRITES: [-1], REVERSE: [-1], CITES: [0]}, links, **options)):
        chosen = batch[WRITES].input_id.numpy()
        assert batch["author"].n_id[batch["author"].src_index].tolist() == src[chosen].tolist()
        assert batch["paper"].n_id[batch["paper"].dst_pos_index].tolist() == dst[chosen].tolist()
        assert batch["paper"].dst_neg_index.shape == (50, 3)
        assert not set(chosen) & {*batch[WRITES].e_id.tolist(), *batch[REVERSE].e_id.tolist()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_nodes": [-1]}, "out of range"),
        ({"input_nodes": "y"}, "mask of bool"),
        ({"node_data": ["z"]}, "names 'z'"),
        ({"batch_size": 0}, "batch_size"),
        ({"rank": 1}, "rank"),
        ({"shufle": True}, "no option 'shufle'"),
        ({"input_time": [1]}, "an entry for each"),
        ({"threads": 1, "num_workers": 1}, "not both"),
    ],
)
def test_bad_options(graph, options, message):
    with pytest.raises(gformat.GFormatError, match=message):
        NeighborLoader(graph, [1], **options)


def test_a_name_of_both_node_and_edge_data_is_refused(model, path):
    graph = model.open(path, node_data={"time": model.y})
    with pytest.raises(gformat.UsageError, match="'time' would stand for two things"):
        NeighborLoader(graph, [1])


def test_without_pyg_batches_are_plain_tensors(graph, path):
    script = """
import sys
sys.modules["torch_geometric"] = None
import gformat.torch
batch = next(iter(gformat.torch.NeighborLoader(sys.argv[1], [2], batch_size=4, seed=0))).to("cpu")
print(type(batch).__name__, batch.n_id.tolist(), batch["x"].shape[1], batch.batch_size)
try:
    gformat.torch.GraphStore
except gformat.MissingExtraError as error:
    print(error)
"""
    out = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    nodes = next(iter(NeighborLoader(graph, [2], batch_size=4, seed=0))).n_id.tolist()
    assert out.startswith(f"TensorBatch {nodes} 3 4\n") and 'pip install ".[pyg]"' in out


@pytest.mark.parametrize("threads", [0, 2])
def test_batches_that_are_kept_survive_the_reuse_of_memory(graph, model, monkeypatch, threads):
    monkeypatch.setattr(allocation, "_MOST", 0)
    loader = NeighborLoader(graph, [3, 2], batch_size=2, threads=threads)
    for batch in exactly(10, itertools.islice(loader, 0, None, 3)):
        check_batch(batch, model)


@pytest.mark.parametrize("options", [{"threads": 2}, {"num_workers": 1}], ids=str)
def test_an_unseeded_state_is_that_of_torchs_seed_and_later_epochs_differ(graph, options):
    def orders(torch_seed):
        torch.manual_seed(torch_seed)
        loader = NeighborLoader(graph, [], batch_size=60, shuffle=True, **options)
        drawn = digest(loader)
        loader.state_dict()
        return [drawn, digest(loader), digest(loader)]

    first, again, other = orders(1), orders(1), orders(2)
    assert first == again and len({str(order) for order in first + other}) == 6


@pytest.mark.parametrize(
    ("seeds", "rest"),
    [
        ({"seed": 5}, [[5, 3, 8, 9], [10, 1, 12, 0], [2]]),
        ({"seed": 9, "drawn_seed": 1991245225581704899, "drawn_by": 0}, [[10, 1, 7, 9], [4, 6, 3, 12], [8]]),
    ],
)
def test_a_state_that_release_0_2_saved_resumes_with_the_inputs_that_were_left(graph, seeds, rest):
    loader = NeighborLoader(graph, [], range(13), batch_size=4, shuffle=True)
    schedule = {"count": 13, "batch_size": 4, "shuffle": True, "drop_last": False, "world_size": 1}
    loader.load_state_dict({"epoch": 1, "step": 1, **schedule, **seeds})
    assert [batch.n_id.tolist() for batch in loader] == rest
