"""Times, masks and negatives, as the loaders pass them on and report them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling

import gformat
from gformat.torch import LinkNeighborLoader, NeighborLoader
from tests.torch.batches import exactly
from tests.torch.small_graphs import RATED_BY, RATES, first, links_of, ring, shop, star


def test_times_on_nodes(given):
    graph = given(Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 0]]), time=torch.tensor([5, 1, 5, 9]), num_nodes=4))
    assert first(NeighborLoader(graph, [-1], [0], time_attr="time")).n_id.tolist() == [0, 1, 2]
    assert first(NeighborLoader(graph, [-1], [0], [1], time_attr="time")).n_id.tolist() == [0, 1]
    batch = first(NeighborLoader(graph, [-1], [3, 0], "time", time_attr="time", batch_size=2))
    assert batch.seed_time.tolist() == [9, 5] and batch.n_id.tolist() == [3, 0, 1, 2]


@pytest.mark.parametrize(("fanout", "times"), [(3, [20, 30, 40]), (-1, [10, 20, 30, 40])])
def test_the_last_edges_come_oldest_first(given, fanout, times):
    loader = NeighborLoader(given(star()), [fanout], [0], [50], time_attr="time", temporal_strategy="last")
    assert first(loader).time.tolist() == times


def test_a_batch_has_one_unit_of_time(path):
    dates = np.array(["2020-01-01", "2030-01-01"], "M8[D]")
    edges = {
        key: gformat.Edges([0, 1], [0, 0], edge_data={"time": dates.astype(unit)})
        for key, unit in ((("a", "p", "u"), "M8[ms]"), (("b", "q", "u"), "M8[ns]"))
    }
    gformat.write_hetero(path, edges)
    batch = first(NeighborLoader(path, [-1], ("u", [0]), np.array(["2020-01-03"], "M8[D]"), time_attr="time"))
    assert [(batch["u"].seed_time - batch[key].time).tolist() for key in edges] == [[2 * 86_400 * 10**9]] * 2


def test_pandas_times_with_a_zone(path):
    times = pd.to_datetime(["2024-03-01 10:00", "2024-03-01 17:00"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"src": [1, 2], "dst": [0, 0], "time": times})
    gformat.convert(frame, path)
    batches = NeighborLoader(path, [-1], frame.dst, frame.time, time_attr="time")
    assert [batch.n_id.tolist() for batch in batches] == [[0, 1], [0, 1, 2]]


def test_exclude_finds_a_reverse_under_any_name(given):
    batch = first(LinkNeighborLoader(given(shop()), [-1], (RATES, [[0], [0]]), exclude=True))
    assert batch[RATES].num_edges == batch[RATED_BY].num_edges == 0


@pytest.mark.parametrize("kind", ["directional", "bidirectional", "induced"])
def test_masked_edges_and_their_mirrors_never_appear(path, kind):
    gformat.write(path, [0, 1, 2, 3], [1, 2, 3, 0], undirected=True, edge_data={"train": [True, True, True, False]})
    for graph in (path, gformat.torch.to_pyg(path)):
        loader = LinkNeighborLoader(graph, [-1, -1], [[0], [1]], edge_mask="train", subgraph_type=kind)
        ids = set(first(loader).e_id.tolist())
        assert ids and not ids & {3, 7}


def test_stored_links_labels_and_times(given):
    graph = given(star())
    (batch,) = LinkNeighborLoader(graph, [-1], "train_mask", "rating", "time", time_attr="time", batch_size=4)
    assert links_of(batch) == [(1, 0), (2, 0)] and batch.input_id.tolist() == [0, 1]
    assert batch.edge_label.tolist() == [1, 2] and batch.edge_label_time.tolist() == [30, 10]
    (batch,) = LinkNeighborLoader(graph, [1], (None, "train_mask"), [7, 8], batch_size=4)
    assert batch.edge_label.tolist() == [7, 8]
    with pytest.raises(gformat.NotFoundError, match="'validation'"):
        LinkNeighborLoader(graph, [1], "validation")
    with pytest.raises(gformat.UsageError, match="must be a mask"):
        LinkNeighborLoader(graph, [1], "rating")


def test_a_loader_of_stored_links_pickles(given):
    loader = LinkNeighborLoader(given(star()), [-1], "train_mask", "rating", "time", time_attr="time", batch_size=4)
    (batch,) = pickle.loads(pickle.dumps(loader))
    assert links_of(batch) == [(1, 0), (2, 0)] and batch.edge_label.tolist() == [1, 2]


def test_stored_dates_as_labels_count_their_unit(path):
    gformat.write(path, [0], [1], edge_data={"returned": np.array([90], "M8[s]")})
    assert first(LinkNeighborLoader(path, [1], edge_label="returned")).edge_label.tolist() == [90]


def test_stored_links_of_a_partitioned_file_keep_their_data(model, path):
    mask = model.time % 3 == 0
    graph = model.open(path, edge_data={"val": mask, "time": model.time, "grade": model.time % 4})
    options = {"time_attr": "time", "batch_size": 50, "shuffle": True, "neg_sampling_ratio": 1, "num_workers": 1}
    seen = []
    for batch in LinkNeighborLoader(graph, [2], (graph.relations[0], "val"), "grade", "time", **options):
        ids, count = batch.input_id.numpy(), len(batch.input_id)
        src, dst = batch.n_id[batch.edge_label_index[:, :count]]
        model.check_edges(ids, src=src, dst=dst, time=batch.edge_label_time[:count])
        assert batch.edge_label.tolist() == (model.time[ids] % 4 + 1).tolist() + [0] * count
        seen += ids.tolist()
    assert sorted(seen) == np.flatnonzero(mask).tolist()


def test_weighted_negatives(given):
    weights = (torch.arange(8) == 7).float()
    graph = given(ring(popular=weights))
    loader = LinkNeighborLoader(graph, [1], neg_sampling=NegativeSampling("triplet", 2, dst_weight=weights))
    assert [batch.n_id[batch.dst_neg_index].tolist() for batch in loader] == [[[7, 7]]] * 8
    negatives = {"mode": "binary", "src_weight": "popular", "dst_weight": weights.roll(1)}
    batch = first(LinkNeighborLoader(graph, [1], [[2], [3]], neg_sampling=negatives))
    assert links_of(batch) == [(2, 3), (7, 0)]


def test_negatives_exist_at_the_links_time(given):
    data = Data(edge_index=torch.tensor([[0, 1, 8], [1, 2, 9]]), born=torch.tensor([0] * 3 + [100] * 7), num_nodes=10)
    options = {"time_attr": "born", "neg_sampling": ("triplet", 20)}
    batch = first(LinkNeighborLoader(given(data), [1], [[0], [1]], None, [5], **options))
    assert set(batch.n_id[batch.dst_neg_index].flatten().tolist()) == {0, 1, 2}


def test_disjoint_triplets_have_a_tree_each(given):
    negatives = {"mode": "triplet", "amount": 20}
    batch = first(LinkNeighborLoader(given(ring()), [1], [[0], [1]], disjoint=True, neg_sampling=negatives))
    assert batch.dst_neg_index.tolist() == [list(range(2, 22))] and batch.num_nodes == 44


def test_zero_is_kept_for_the_negatives(given):
    links = [[0, 1, 2], [1, 2, 5]]
    batch = first(LinkNeighborLoader(given(ring()), [1], links, [1, 1, 0], neg_sampling_ratio=1, batch_size=3))
    assert batch.edge_label.tolist() == [2, 2, 1, 0, 0, 0]


def test_hard_negatives_stay_with_their_links(given):
    hard = (torch.arange(8)[:, None] + torch.tensor([3, 5])) % 8
    graph = given(ring(edge_hard=hard))
    for negatives in (hard, "edge_hard"):
        options = {"hard_negatives": negatives, "neg_sampling": "triplet", "batch_size": 3, "shuffle": True}
        for batch in exactly(3, LinkNeighborLoader(graph, [1], **options)):
            assert batch.dst_neg_index.shape == (len(batch.input_id), 3)
            assert torch.equal(batch.n_id[batch.dst_neg_index[:, :2]], hard[batch.input_id])
    batch = first(LinkNeighborLoader(graph, [1], [[0], [1]], hard_negatives=[4]))
    assert links_of(batch) == [(0, 1), (0, 4)] and batch.edge_label.tolist() == [1, 0]


@pytest.mark.parametrize("strategy", ["uniform", "last"])
@pytest.mark.parametrize("options", [{}, {"num_workers": 2}], ids=str)
def test_no_batch_holds_the_future_or_a_masked_or_excluded_edge(given, model, strategy, options):
    born, mask = torch.from_numpy(model.y * 4), torch.from_numpy(model.weights > 2)
    data = Data(edge_index=torch.from_numpy(np.stack([model.src, model.dst])), born=born, keep=mask, num_nodes=60)
    options |= {"time_attr": "born", "temporal_strategy": strategy, "edge_mask": "keep", "exclude": True}
    options |= {"neg_sampling": "triplet", "batch_size": 100, "shuffle": True}
    for batch in exactly(4, LinkNeighborLoader(given(data), [3, 2], None, None, model.time, **options)):
        limits = batch.seed_time[batch.batch]
        assert batch.num_edges and (batch.born <= limits)[batch.edge_index[0]].all()
        assert (batch.born <= limits)[batch.dst_neg_index].all()
        assert mask[batch.e_id].all() and not np.isin(batch.e_id, batch.input_id).any()
