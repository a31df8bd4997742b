import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gformat
from gformat.sampling import NeighborSampler, induced_subgraph, padded_neighbors
from tests.graphs import CITES, REVERSE, WRITES, models, write_papers


def check_batch(batch, model):
    src, dst = batch.nodes[batch.src], batch.nodes[batch.dst]
    model.check_edges(batch.edge_ids, src=src, dst=dst, weights=batch.weights, attr=batch.edge_data["attr"])


@given(
    model=models(min_nodes=1),
    fanouts=st.lists(st.integers(-1, 3), max_size=3),
    direction=st.sampled_from(["in", "out"]),
    flags=st.fixed_dictionaries(dict.fromkeys(["weighted", "replace", "disjoint"], st.booleans())),
    data=st.data(),
)
def test_each_hop_expands_its_new_nodes(model, fanouts, direction, flags, data, path):
    seeds = data.draw(st.lists(st.integers(0, model.num_nodes - 1), unique=True))
    batch = NeighborSampler(model.open(path, layout="both"), fanouts, direction=direction, **flags).sample(seeds, 3)
    check_batch(batch, model)
    assert batch.nodes[: len(seeds)].tolist() == seeds
    groups = batch.subgraphs if flags["disjoint"] else 0 * batch.nodes
    assert len(set(zip(groups, batch.nodes))) == len(batch.nodes) and (groups[batch.src] == groups[batch.dst]).all()
    near, far = (batch.dst, batch.src) if direction == "in" else (batch.src, batch.dst)
    degrees = np.bincount(model.dst if direction == "in" else model.src, minlength=model.num_nodes)[batch.nodes]
    nodes, edges = np.cumsum([0, *batch.num_sampled_nodes]), np.cumsum([0, *batch.num_sampled_edges])
    for hop, k in enumerate(fanouts):
        drawn = slice(edges[hop], edges[hop + 1])
        wanted = degrees if k < 0 else k * (degrees > 0) if flags["replace"] else np.minimum(degrees, k)
        assert Counter(near[drawn]) == +Counter({i: wanted[i] for i in range(nodes[hop], nodes[hop + 1])})
        assert set(range(nodes[hop + 1], nodes[hop + 2])) == {i for i in far[drawn] if i >= nodes[hop + 1]}
    assert flags["replace"] or len(set(zip(near, batch.edge_ids))) == len(near)
    other = model.open(path, layout="both", bounds=[0, model.num_nodes], compress=True, index_dtype="int64")
    again = NeighborSampler(other, fanouts, direction=direction, **flags).sample(seeds, 3)
    assert again.edge_ids.tolist() == batch.edge_ids.tolist()


@given(model=models(min_nodes=1), layout=st.sampled_from(["csc", "csr"]), data=st.data())
def test_induced_subgraphs(model, layout, data, path):
    nodes = data.draw(st.lists(st.integers(0, model.num_nodes - 1), unique=True))
    batch = induced_subgraph(model.open(path, layout=layout), nodes)
    check_batch(batch, model)
    assert sorted(batch.edge_ids) == model.edges_between(nodes, nodes)


@given(
    model=models(min_nodes=1),
    order=st.sampled_from(["neighbor", "time"]),
    window=st.none() | st.integers(0, 9),
    latest=st.booleans(),
    dtype=st.sampled_from([np.int64, np.int16, np.float32]),
)
def test_temporal_sampling_equals_a_naive_model(model, order, window, latest, dtype, path):
    graph = model.open(path, row_order=order, edge_data={"time": model.time.astype(dtype), "attr": model.attr})
    seeds, times = np.arange(model.num_nodes), np.arange(model.num_nodes) * 7 % 20
    batch = NeighborSampler(graph, [2, 2], time="time", window=window, latest=latest).sample(seeds, 0, times=times)
    check_batch(batch, model)
    for place in range(sum(batch.num_sampled_nodes[:2])):
        limit = times[batch.subgraphs[place]]
        allowed = (model.dst == batch.nodes[place]) & (model.time <= limit)
        allowed &= window is None or model.time >= limit - window
        drawn = batch.edge_ids[batch.dst == place]
        assert allowed[drawn].all() and len(set(drawn)) == min(2, allowed.sum())
        assert not latest or sorted(model.time[drawn]) == sorted(model.time[allowed])[-2:]


@given(model=models(min_nodes=2), k=st.sampled_from([-1, 2]), weighted=st.booleans())
def test_excluded_links_are_never_drawn_and_cost_no_fanout(model, k, weighted, path):
    src, dst = model.src[:5], model.dst[:5]
    batch = NeighborSampler(model.open(path), [k], weighted=weighted).sample_links(
        src, dst, 0, negatives=1, exclude=True
    )
    banned = {*zip(src, dst), *zip(dst, src)}
    allowed = np.array([pair not in banned for pair in zip(model.src, model.dst)], bool)
    assert allowed[batch.edge_ids].all()
    for place, node in enumerate(batch.nodes[: batch.num_sampled_nodes[0]]):
        count = (allowed & (model.dst == node)).sum()
        assert (batch.dst == place).sum() == (count if k < 0 else min(k, count))
    assert batch.nodes[batch.link_src[: len(src)]].tolist() == src.tolist()
    assert batch.link_labels.tolist() == [1] * len(src) + [0] * len(src)


def test_listed_relations_lose_the_links_whichever_way_they_run(path):
    buys, views, seen = ("user", "buys", "item"), ("user", "views", "item"), ("item", "seen_by", "user")
    likes, knows = ("user", "likes", "user"), ("user", "knows", "user")
    gformat.write_hetero(path, dict.fromkeys([buys, views, seen, likes, knows], ([0, 1, 0], [1, 0, 0])))
    sampler = NeighborSampler(path, [-1, -1, -1])

    def lost(key, **options):
        return sorted({0, 1, 2} - set(sampler.sample_links([0], [1], 0, **options).edge_ids[key].tolist()))

    assert [lost(key, relation=buys, exclude=[views, seen]) for key in (buys, views, seen)] == [[0], [0], [1]]
    assert [lost(key, relation=likes, exclude=[knows]) for key in (likes, knows)] == [[0, 1], [0, 1]]
    with pytest.raises(gformat.UsageError, match="knows"):
        lost(buys, relation=buys, exclude=[knows])


def test_checked_negatives_are_no_edges(path):
    src, dst = np.nonzero(~np.eye(4, dtype=bool))
    gformat.write(path, src, dst)
    batch = NeighborSampler(path, []).sample_links(src, dst, 0, negatives=3, check_negatives=True)
    assert batch.link_src[12:].tolist() == batch.link_dst[12:].tolist()
    gformat.write(path, [0], [0], force=True)
    with pytest.raises(gformat.InputError, match="no negative"):
        NeighborSampler(path, []).sample_links([0], [0], 0, negatives=1, check_negatives=True)


def test_fanouts_per_relation(path):
    ends = write_papers(path)
    batch = NeighborSampler(path, {WRITES: [2, 0], REVERSE: [5, 1], CITES: [0, 0]}).sample({"paper": [1, 2]}, 0)
    assert batch.num_sampled_edges[CITES] == [0, 0] and batch.num_sampled_edges[WRITES] == [4, 0]
    assert batch.num_sampled_edges[REVERSE] == [0, len(batch.nodes["author"])]
    for key, (src, dst) in ends.items():
        assert batch.nodes[key[0]][batch.src[key]].tolist() == src[batch.edge_ids[key]].tolist()
        assert batch.nodes[key[2]][batch.dst[key]].tolist() == dst[batch.edge_ids[key]].tolist()


def test_edges_keep_their_direction(path):
    gformat.write(path, [0, 1], [1, 2], layout="both")
    for direction, edge in (("in", [0, 1]), ("out", [1, 2])):
        batch = NeighborSampler(path, [-1], direction=direction).sample([1])
        assert batch.nodes[[*batch.src, *batch.dst]].tolist() == edge


def test_padded_neighbors(path):
    gformat.write(path, [1, 2, 3, 0], [0, 0, 0, 3], num_partitions=2)
    graph = gformat.open(path)
    assert padded_neighbors(graph, [3, 0, 1]).tolist() == [[0, -1, -1], [1, 2, 3], [-1, -1, -1]]
    assert padded_neighbors(graph, [-1, 0, 4], 2, out_of_range="pad").tolist() == [[-1, -1], [1, 2], [-1, -1]]
    with pytest.raises(gformat.OutOfRangeError):
        padded_neighbors(graph, [-1])


def test_nodes_above_32_bits(path):
    big = 1 << 33
    gformat.write(path, [big, 1, big + 1], [big + 1, big + 1, 1], bounds=[0, 2, big, big + 2])
    assert NeighborSampler(path, [-1, -1]).sample([1]).nodes.tolist() == [1, big + 1, big]


def test_a_sampler_pickles_by_path(graph):
    sampler = NeighborSampler(graph, [2, 2], weighted=True)
    data = pickle.dumps(sampler)
    assert (
        len(data) < 2000 and pickle.loads(data).sample([1], 7).nodes.tolist() == sampler.sample([1], 7).nodes.tolist()
    )


def test_inflating_a_compressed_file_is_announced_once(path, caplog):
    gformat.write(path, np.zeros(5000, int), np.ones(5000, int), compress=True)
    graph = gformat.open(path)
    assert [len(NeighborSampler(graph, [k]).sample([1]).src) for k in (1, 2)] == [1, 2]
    assert caplog.text.count("gformat convert") == 1


def test_bad_requests(model, path):
    graph = model.open(path)
    for call, message in [
        (lambda: NeighborSampler(graph, [1], direction="out"), "csr"),
        (lambda: NeighborSampler(graph, [-2]), "fanout"),
        (lambda: NeighborSampler(graph, [1]).sample([60]), "out of range"),
        (lambda: NeighborSampler(graph, [1]).sample([0.5]), "integers"),
        (lambda: NeighborSampler(graph, [1], time="time").sample([0]), "times"),
        (lambda: NeighborSampler(gformat.open(path, partitions=[0]), [1]).sample([59]), "partition 3"),
    ]:
        with pytest.raises(gformat.GFormatError, match=message):
            call()
