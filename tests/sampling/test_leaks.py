"""No batch has a future, masked or excluded edge or an unborn node, and none lacks an edge that it is due."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest

import gformat
from gformat._graph.views import store_of
from gformat.sampling import NeighborSampler, _bundles, _stored_rows

COUNTS = {"user": 9, "item": 14}
BUYS = ("user", "buys", "item")
BOUGHT = ("item", "bought_by", "user")


@dataclass
class Case:
    """A random graph, with relations enough for a bundle in every other case, and options to sample it with."""

    births: dict
    edges: dict
    options: dict
    fanouts: list

    @staticmethod
    def make(rng):
        def flip():
            return bool(rng.integers(2))

        timed_edges = flip()
        timed_types = [name for name in COUNTS if flip()] or ([] if timed_edges else ["item"])
        births = {name: rng.integers(0, rng.choice([6, 20]), COUNTS[name]) for name in timed_types}
        if flip():
            births = {name: np.sort(times) for name, times in births.items()}
        keys = [BUYS, ("item", "like", "item"), *[("user", f"knows{i}", "user") for i in range(rng.choice([1, 9]))]]
        edges = {}
        for key in keys:
            size = rng.choice([0, 5, 120] if key != BUYS else [20, 120])
            src = rng.integers(0, COUNTS[key[0]], size)
            dst = (COUNTS[key[2]] * rng.random(size) ** 3).astype(np.int64)
            data = {"train": rng.random(size) < rng.choice([0.1, 0.8]), "w": rng.integers(0, 3, size).astype("f4")}
            if timed_edges:
                data["time"] = rng.integers(0, 20, size)
            edges[key] = gformat.Edges(src, dst, edge_data=data)
        edges[BOUGHT] = gformat.Edges(edges[BUYS].dst, edges[BUYS].src, edge_data=edges[BUYS].edge_data)
        options = {"direction": "in" if flip() else "out", "edge_mask": "train" if flip() else None}
        options |= [{}, {"latest": True}, {"weighted": "w"}, {"induced": True}, {"replace": True}][rng.integers(5)]
        if "latest" in options or rng.random() < 0.8:
            options |= {"time": "time", "window": int(rng.integers(12)) if flip() else None}
        return Case(births, edges, options, rng.choice([-1, 1, 2, 3], 2).tolist())

    def write(self, path, **options):
        data = {name: {"time": times} for name, times in self.births.items()}
        gformat.write_hetero(path, self.edges, node_data=data, num_nodes=COUNTS, layout="both", force=True, **options)
        return path

    def by_side(self, src, dst):
        """As the expanded endpoint, and the neighbour."""
        return (dst, src) if self.options["direction"] == "in" else (src, dst)

    def times_of(self, key):
        """Those that limit a relation's edges. The first ranks them."""
        edges = self.edges[key]
        times = [edges.edge_data["time"]] if "time" in edges.edge_data else []
        far_type = self.by_side(key[0], key[2])[1]
        if far_type in self.births:
            times.append(self.births[far_type][self.by_side(edges.src, edges.dst)[1]])
        return times if "time" in self.options else []

    def allowed(self, key, node, now, links):
        """The ids of the edges that a node may give."""
        edges = self.edges[key]
        allowed = self.by_side(edges.src, edges.dst)[0] == node
        if self.options["edge_mask"]:
            allowed &= edges.edge_data["train"]
        if "weighted" in self.options:
            allowed &= edges.edge_data["w"] > 0
        for times in self.times_of(key):
            allowed &= times <= now
            if self.options["window"] is not None:
                allowed &= times >= now - self.options["window"]
        for user, item in links if key in (BUYS, BOUGHT) else ():
            allowed &= (self.edges[BUYS].src != user) | (self.edges[BUYS].dst != item)
        return np.flatnonzero(allowed)

    def sample(self, graph, **options):
        """Around three links, which are excluded."""
        src, dst = self.edges[BUYS].src[:3], self.edges[BUYS].dst[:3]
        times = [3, 19, 10] if "time" in self.options else None
        sampler = NeighborSampler(graph, self.fanouts, **(self.options | options))
        return sampler.sample_links(src, dst, 5, relation=BUYS, exclude=True, times=times), list(zip(src, dst))


def expansions(case, batch, node_type):
    """Each expanded node's index, its fanout and its time."""
    bounds = np.cumsum([0, *batch.num_sampled_nodes[node_type]])
    fanouts = [-1] * 3 if "induced" in case.options else case.fanouts
    for k, (first, stop) in zip(fanouts, pairwise(bounds)):
        for index in range(first, stop):
            yield index, k, None if batch.times is None else batch.times[batch.subgraphs[node_type][index]]


def trees_of(case, batch):
    """The seed from which each node was reached, in a disjoint batch that is not induced."""
    trees = {name: np.full(len(nodes), -1) for name, nodes in batch.nodes.items()}
    for number, (name, counts) in enumerate(batch.num_sampled_nodes.items()):
        trees[name][: counts[0]] = 100 * number + np.arange(counts[0])
    for _ in case.fanouts:
        for key in case.edges:
            near_type, far_type = case.by_side(key[0], key[2])
            near, far = case.by_side(batch.src[key], batch.dst[key])
            np.maximum.at(trees[far_type], far, trees[near_type][near])
    return trees


def due(case, k, count):
    if k < 0 or not count:
        return count
    return k if "replace" in case.options else min(k, count)


def as_lists(batch):
    return [{key: each.tolist() for key, each in field.items()} for field in (batch.nodes, batch.src, batch.edge_ids)]


@pytest.mark.parametrize("seed", range(40))
def test_batches_equal_a_naive_model(seed, path, monkeypatch):
    case = Case.make(np.random.default_rng(seed))
    row_order = "time" if "time" in case.edges[BUYS].edge_data and seed % 2 else "neighbor"
    batch, links = case.sample(case.write(path, row_order=row_order))
    trees = trees_of(case, case.sample(path, induced=False)[0])
    for key, edges in case.edges.items():
        ids = batch.edge_ids[key]
        assert batch.nodes[key[0]][batch.src[key]].tolist() == edges.src[ids].tolist()
        assert batch.nodes[key[2]][batch.dst[key]].tolist() == edges.dst[ids].tolist()
        assert batch.edge_data[key]["w"].tolist() == edges.edge_data["w"][ids].tolist()
        near_type, far_type = case.by_side(key[0], key[2])
        near = case.by_side(batch.src[key], batch.dst[key])[0]
        checked = 0
        for index, k, now in expansions(case, batch, near_type):
            allowed = case.allowed(key, batch.nodes[near_type][index], now, links)
            if "induced" in case.options:
                members = batch.nodes[far_type]
                if now is not None:
                    members = members[trees[far_type] == trees[near_type][index]]
                allowed = allowed[np.isin(case.by_side(edges.src, edges.dst)[1][allowed], members)]
            drawn = ids[near == index].tolist()
            checked += len(drawn)
            assert set(drawn) <= set(allowed) and len(drawn) == due(case, k, len(allowed))
            assert "replace" in case.options or len(set(drawn)) == len(drawn)
            if "latest" in case.options and case.times_of(key):
                by_time = allowed[case.times_of(key)[0][allowed].argsort(kind="stable")]
                assert drawn == by_time[len(by_time) - len(drawn) :].tolist()
        assert checked == len(ids)

    indptr = "sparse" if seed % 4 < 2 else "dense"
    case.write(path, row_order=row_order, num_partitions=3, compress=seed % 3 == 0, index_dtype="int64", indptr=indptr)
    monkeypatch.setattr(_stored_rows, "_CHUNK_EDGES", 20)
    monkeypatch.setattr(_bundles, "_FEWEST_RELATIONS", 99 if len(case.edges) > 8 else 1)
    for access in ("mmap", "read", "direct"):
        again, _ = case.sample(gformat.open(path, access=access))
        assert as_lists(again) == as_lists(batch)
        assert all(again.edge_data[key]["w"].tolist() == batch.edge_data[key]["w"].tolist() for key in case.edges)


@pytest.mark.parametrize("seed", range(100, 120))
def test_a_joint_fanout_counts_all_relations(seed, path, monkeypatch):
    case = Case.make(np.random.default_rng(seed))
    case.options.pop("induced", None)
    if not all(map(case.times_of, case.edges)):
        case.options.pop("latest", None)
    batch, links = case.sample(case.write(path), joint_fanout=True)
    for node_type in COUNTS:
        keys = [key for key in case.edges if case.by_side(key[0], key[2])[0] == node_type]
        for index, k, now in expansions(case, batch, node_type):
            node = batch.nodes[node_type][index]
            allowed = [(key, edge) for key in keys for edge in case.allowed(key, node, now, links)]
            drawn = [
                (key, edge)
                for key in keys
                for edge in batch.edge_ids[key][case.by_side(batch.src[key], batch.dst[key])[0] == index]
            ]
            assert set(drawn) <= set(allowed) and len(drawn) == due(case, k, len(allowed))
            assert "replace" in case.options or len(set(drawn)) == len(drawn)
            if "latest" in case.options:
                taken, offered = (
                    sorted(case.times_of(key)[0][edge] for key, edge in each) for each in (drawn, allowed)
                )
                assert taken == offered[len(offered) - len(taken) :]
    monkeypatch.setattr(_bundles, "_FEWEST_RELATIONS", 99 if len(case.edges) > 8 else 1)
    monkeypatch.setattr(_stored_rows, "_CHUNK_EDGES", 20)
    assert as_lists(case.sample(gformat.open(path, access="read"), joint_fanout=True)[0]) == as_lists(batch)


def test_mirrored_edges_follow_their_mask(path):
    train = {"train": [True, True, True, False], "weight": [3, 1, 0, 1]}
    gformat.write(path, [0, 1, 2, 3], [1, 2, 3, 0], edge_data=train, undirected=True)
    for induced in (False, True):
        sampler = NeighborSampler(path, [-1, -1, -1], edge_mask="train", induced=induced)
        assert sorted(sampler.sample_links([0], [1], 0, exclude=True).edge_ids) == [1, 2, 5, 6]
    with pytest.raises(gformat.UsageError, match="bool, or 0 and 1"):
        NeighborSampler(path, [1], edge_mask="weight")
    with pytest.raises(gformat.UsageError, match="no relation has edge data named 'test'"):
        NeighborSampler(path, [1], edge_mask="test")


def test_a_reverse_that_lacks_the_mask_or_times_is_named(path):
    data = {"train": np.array([1, -1], np.int16), "time": [1, 2]}
    gformat.write_hetero(path, {BUYS: gformat.Edges([0, 1], [1, 0], edge_data=data), BOUGHT: ([1, 0], [0, 1])})
    with pytest.raises(gformat.UsageError, match=r"bought_by.*lacks its edge_mask"):
        NeighborSampler(path, [1], edge_mask="train")
    assert NeighborSampler(path, {BUYS: [1]}, edge_mask="train").sample({"item": [0, 1]}).edge_ids[BUYS] == [0]
    with pytest.raises(gformat.UsageError, match=r"bought_by.*has no times"):
        NeighborSampler(path, [1], time="time")


def test_exclude_finds_a_reverse_by_its_edges_or_warns(path, caplog):
    views, seen = ("user", "views", "item"), ("item", "seen_by", "user")
    edges = {BUYS: ([0, 1, 2], [0, 1, 2]), views: ([0, 1, 2], [0, 2, 1]), seen: ([0, 2, 1], [0, 1, 2])}
    gformat.write_hetero(path, edges | {BOUGHT: ([2, 1, 0], [2, 1, 0])})
    ids = NeighborSampler(path, [-1]).sample_links([0], [0], relation=BUYS, exclude=True).edge_ids
    assert {key[1]: each.tolist() for key, each in ids.items()} == {
        "buys": [],
        "bought_by": [],
        "views": [0],
        "seen_by": [0],
    }
    assert not caplog.text

    sampler = NeighborSampler(path, dict.fromkeys(edges, (-1,)))
    for _ in range(2):
        sampler.sample_links([0], [0], relation=BUYS, exclude=True)
    assert caplog.text.count("found no reverse") == 1 and "seen_by" in caplog.text


def test_a_reverse_with_fanouts_of_zero_needs_no_mask(path):
    train = {"train": [True, False]}
    gformat.write_hetero(path, {BUYS: gformat.Edges([0, 1], [1, 0], edge_data=train), BOUGHT: ([1, 0], [0, 1])})
    batch = NeighborSampler(path, {BUYS: [1, 1], BOUGHT: [0, 0]}, edge_mask="train").sample({"item": [0, 1]})
    assert batch.edge_ids[BUYS].tolist() == [0] and not len(batch.edge_ids[BOUGHT])
    with pytest.raises(gformat.UsageError, match="lacks its edge_mask"):
        NeighborSampler(path, {BUYS: [1], BOUGHT: [0]}, edge_mask="train", induced=True)


def test_the_reverse_that_the_header_names_outranks_the_rules(path):
    """No writer lets its caller name one, so the test does, in the open header."""
    named = ("item", "rev_buys", "user")
    gformat.write_hetero(path, {BUYS: ([0], [0]), named: ([0], [0]), BOUGHT: ([0], [0])})
    graph = gformat.open(path)
    store_of(graph[BUYS]).header.reverse = graph.relations.index(BOUGHT)
    ids = NeighborSampler(graph, [-1]).sample_links([0], [0], relation=BUYS, exclude=True).edge_ids
    assert {key[1]: len(each) for key, each in ids.items()} == {"buys": 0, "rev_buys": 1, "bought_by": 0}
