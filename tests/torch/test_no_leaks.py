"""With no safety option, a file's batches have no held-out edge, none of their own links, and nothing of the future."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
import torch

import gformat
from gformat import Edges
from gformat.torch import LinkNeighborLoader, NeighborLoader, to_pyg
from gformat.torch._loaders import link_inputs
from tests.servers import serve
from tests.torch.small_graphs import first, links_of, star

COUNTS = {"user": 9, "item": 7}
BUYS, LIKE = ("user", "buys", "item"), ("item", "like", "item")
HOPS = 2


@dataclass(frozen=True)
class Edge:
    """Its nodes are pairs of a type and a number."""

    name: str
    src: tuple
    dst: tuple
    time: int
    split: str


def write_random(rng, folder):
    """From a manifest, which declares any times. Gives all edges, with the mirrors and reverses."""
    keys = [[LIKE], [BUYS], [BUYS, LIKE], [LIKE, *[("item", f"r{n}", "item") for n in range(8)], BUYS]][rng.integers(4)]
    timed, undirected, held_out = (rng.random(3) < 0.5).tolist()
    names = dict.fromkeys(name for key in keys for name in key[::2])
    manifest = "".join(f"[nodes.{name}]\nnum_nodes = {COUNTS[name]}\n" for name in names)
    records = {}
    for key in keys:
        size = 30 if key in (BUYS, LIKE) else 4
        rows = records[key] = rng.integers([COUNTS[key[0]], COUNTS[key[2]], 12], size=(size, 3))
        np.savetxt(
            folder / f"{key[1]}.csv", rows[:, : 2 + timed], "%d", ",", header="src,dst" + ",at" * timed, comments=""
        )
        manifest += f'[[edges]]\nrelation = {list(key)}\nfiles = "{key[1]}.csv"\n' + 'time = "at"\n' * timed
    (folder / "g.toml").write_text(manifest)
    path = folder / "g.gf"
    gformat.convert(folder / "g.toml", path, undirected=undirected, num_partitions=2, ids="keep")
    if held_out:
        gformat.hold_out(path, 0.2, 0.2, by="time" if timed and rng.integers(2) else None)
    edges = []
    with gformat.open(path) as graph:
        for (src_type, name, dst_type), rows in records.items():
            data = graph[src_type, name, dst_type].edge_data
            for number, (src, dst, time) in enumerate(rows.tolist()):
                split = next(each for each in ("train", "val", "test") if not held_out or data[f"{each}_mask"][number])
                edges.append(Edge(name, (src_type, src), (dst_type, dst), time, split))
                if undirected and (src_type, src) != (dst_type, dst):
                    reverse = name if src_type == dst_type else f"rev_{name}"
                    edges.append(Edge(reverse, (dst_type, dst), (src_type, src), time, split))
    return path, edges, keys[0], timed, held_out


def expected_edges(allowed, seeds, kind):
    """What all edges of each hop reach from some seeds."""
    reached, frontier, found = set(seeds), set(seeds), []
    for _ in range(HOPS):
        hop = [edge for edge in allowed if edge.dst in frontier]
        frontier = {edge.src for edge in hop} - reached
        reached |= frontier
        found += hop
    if kind == "induced":
        found = [edge for edge in allowed if edge.src in reached and edge.dst in reached]
    return [(edge.name, edge.src, edge.dst) for edge in found]


def unpacked(batch, graph, key, merged):
    """The batch's edges, and its links and negatives, each as a name and two nodes; and the links' store."""
    if merged:
        nodes = list(zip([graph.node_types[n] for n in batch.node_type], batch.n_id.tolist()))

        def named(types, index):
            return [(graph.relations[r][1], nodes[src], nodes[dst]) for r, (src, dst) in zip(types, index.T)]

        return named(batch.edge_type, batch.edge_index), named(batch.edge_label_type, batch.edge_label_index), batch

    def part(name):
        return batch[name] if len(graph.relations) > 1 or len(graph.node_types) > 1 else batch

    def between(own, index):
        ends = [[(name, node) for node in part(name).n_id[row].tolist()] for name, row in zip(own[::2], index)]
        return [(own[1], src, dst) for src, dst in zip(*ends)]

    edges = [edge for own in graph.relations for edge in between(own, part(own).edge_index)]
    return edges, between(key, part(key).edge_label_index), part(key)


def either_way(edges):
    return {(name.removeprefix("rev_"), frozenset([src, dst])) for name, src, dst in edges}


@pytest.mark.filterwarnings("ignore:Cannot convert to bidirectional")
@pytest.mark.parametrize("seed", range(27))
def test_batches_have_just_the_edges_that_a_naive_model_allows(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    path, edges, key, timed, held_out = write_random(rng, tmp_path)
    kind = ("directional", "bidirectional", "induced")[seed % 3]
    merged, disjoint = (rng.random(2) < 0.4).tolist()
    split = rng.choice(["train", "val"]) if held_out else "train"
    mask = "val_mask" if split == "val" else None
    due = [edge for edge in edges if edge.split == split and (merged or edge.name == key[1])]
    options = {"subgraph_type": kind, "disjoint": disjoint, "merge_relations": merged, "neg_sampling_ratio": 1}
    monkeypatch.setattr(link_inputs, "_MOST_HELD", 10)  # so that some relations are read batch by batch
    seen = Counter()
    with serve(tmp_path) as server:
        source = [path, gformat.split(path, tmp_path / "parts"), server.url("g.gf")][seed // 3 % 3]
        graph = gformat.open(source)
        chosen = mask if merged else (key, mask)
        for batch in LinkNeighborLoader(graph, [-1] * HOPS, chosen, batch_size=7, shuffle=True, seed=seed, **options):
            found, pairs, store = unpacked(batch, graph, key, merged)
            links = pairs[: len(pairs) // 2]
            times = store.edge_label_time.tolist() if timed else [None] * len(pairs)
            seen.update(zip(links, times))
            for (name, src, dst), (other, *negative) in zip(links, pairs[len(links) :]):
                assert (name, src[0], dst[0]) == (other, negative[0][0], negative[1][0])

            allowed = [edge for edge in edges if edge.split == "train"]
            if not timed:
                own = either_way(links)
                allowed = [edge for edge in allowed if not either_way([(edge.name, edge.src, edge.dst)]) & own]
            trees = [([node], time) for (_, *nodes), time in zip(pairs, times) for node in nodes]
            if not timed and not disjoint:
                trees = [([node for (node,), _ in trees], None)]
            expected = []
            for seeds, now in trees:
                expected += expected_edges([edge for edge in allowed if not timed or edge.time < now], seeds, kind)
            if kind == "bidirectional":
                assert either_way(found) == either_way(expected)
            else:
                assert Counter(found) == Counter(expected)
    assert seen == Counter(((edge.name, edge.src, edge.dst), edge.time if timed else None) for edge in due)


def edges_of(batch):
    return sorted(batch.e_id.tolist())


@pytest.mark.parametrize("name", ["train", "train_mask"])
def test_each_default_is_said_once_and_can_be_turned_off(path, caplog, name):
    gformat.write(path, [1, 2, 3], [0, 0, 0], edge_data={name: [1, 1, 0]})
    for _ in range(2):
        assert [(links_of(each), edges_of(each)) for each in LinkNeighborLoader(path, [-1])] == [
            ([(1, 0)], [1]),
            ([(2, 0)], [0]),
        ]
    (note,) = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert "edge_mask=False" in note and "exclude=False" in note
    assert edges_of(first(LinkNeighborLoader(path, [-1], edge_mask=False))) == [1, 2]
    assert edges_of(first(LinkNeighborLoader(path, [-1], exclude=False))) == [0, 1]


def test_a_data_and_listed_links_keep_pygs_meaning(path):
    gformat.torch.from_pyg(star(), path)
    for graph, links in ((star(), None), (star(), [[1], [0]]), (path, [[1], [0]])):
        assert edges_of(first(LinkNeighborLoader(graph, [-1], links))) == [0, 1, 2, 3]
    assert edges_of(first(LinkNeighborLoader(path, [-1], [[1], [0]], None, [30], time_attr="time"))) == [0, 1, 3]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"test_mask": [False, True]}, "no 'train_mask'"),
        ({"train": [1, np.nan]}, "must hold bool"),
        ({"train": ["true", ""]}, "must hold bool"),
    ],
)
def test_a_split_that_cannot_be_obeyed_is_refused(path, data, message):
    gformat.write(path, [1, 2], [0, 0], edge_data=data)
    with pytest.raises(gformat.UsageError, match=message):
        LinkNeighborLoader(path, [-1])


@pytest.mark.parametrize("values", [[815, 4711], [1.0, 2.5], ["night", "day"]])
def test_data_named_train_that_is_no_mask_is_left_alone(path, values):
    gformat.write(path, [1, 2], [0, 0], edge_data={"train": values})
    assert [edges_of(batch) for batch in LinkNeighborLoader(path, [-1])] == [[1], [0]]


@pytest.mark.parametrize(
    "times", [np.array([5, 7, 7, 9]), np.float32([-1, 0, 0, 0.1]), np.array([5, 7, 7, 9], "M8[s]")]
)
def test_a_link_sees_the_history_of_its_pair_and_not_its_own_time(path, times):
    gformat.write(path, [1, 1, 2, 1], [0, 0, 0, 0], edge_data={"time": times, "asked": [False, True, False, False]})
    assert edges_of(first(LinkNeighborLoader(path, [-1], "asked", time_attr="time"))) == [0]
    batch = first(LinkNeighborLoader(path, [-1], "asked", None, "time", time_attr="time", strict_time=False))
    assert edges_of(batch) == [0, 1, 2]
    later = first(LinkNeighborLoader(path, [-1], "asked", None, times[3:], time_attr="time"))
    assert edges_of(later) == [2]  # another time does not hide the link, so `exclude` does


def test_strict_times_of_nodes_count_in_the_finer_unit(path):
    gformat.write(path, [1, 2], [0, 0], edge_data={"time": np.array([1, 2], "M8[s]")})
    asked = np.array([1000, 1001], "M8[ms]")
    loader = NeighborLoader(path, [-1], [0, 0], asked, time_attr="time", strict_time=True)
    assert [edges_of(batch) for batch in loader] == [[], [0]]


ORDERS = '[tables.orders]\nfiles = "orders.csv"\nforeign_keys = {user = "users"}\ntime = "placed"\n'
PLACED_BY = ("orders", "f2p_user", "users")


@pytest.fixture
def shop(save, path):
    def shop(more=""):
        save("id,age / ann,31 / bo,45", "users.csv")
        save("user,placed / ann,2024-01-10 / ann,2024-03-02 / ann,2024-02-01", "orders.csv")
        gformat.convert(
            save('[tables.users]\nfiles = "users.csv"\nprimary_key = "id"\n' + ORDERS + more, "s.toml"), path
        )
        return path

    return shop


def test_a_database_is_sampled_by_its_declared_times(shop):
    def orders(loader):
        return [sorted(set(batch["orders"].n_id.tolist())) for batch in loader]

    path = shop()
    assert orders(NeighborLoader(path, [-1, -1], "orders")) == [[0], [0, 1, 2], [0, 2]]
    assert orders(NeighborLoader(path, [-1, -1], "orders", time_attr=False)) == [[0, 1, 2]] * 3
    assert orders(NeighborLoader(path, [-1], ("users", [0]), np.array(["2024-02-15"], "M8[D]"))) == [[0, 2]]
    assert orders(NeighborLoader(path, [-1], ("users", [0]))) == [[0, 1, 2]]  # a user has no time, and so no future
    links = list(LinkNeighborLoader(path, [-1, -1], PLACED_BY))
    assert [edges_of(batch[PLACED_BY]) for batch in links] == [[], [0, 2], [0]]
    assert all(batch["users", "rev_f2p_user", "orders"].e_id.tolist().count(n) == 0 for n, batch in enumerate(links))


@pytest.mark.parametrize(
    ("declared", "message"), [("", "'visits' has a column `time`"), ('time = "time"', "only some times are dates")]
)
def test_times_that_would_let_the_future_in_are_refused(shop, save, declared, message):
    save("user,time / ann,1709337600", "visits.csv")
    path = shop('[tables.visits]\nfiles = "visits.csv"\nforeign_keys = {user = "users"}\n' + declared)
    for options in ({}, {"time_attr": "time"}):
        with pytest.raises(gformat.UsageError, match=message):
            NeighborLoader(path, [1], "orders", **options)
    assert len(list(NeighborLoader(path, [1], "orders", time_attr=False))) == 3


def test_a_reverse_without_times_is_refused_whatever_its_nodes_have(path, caplog):
    edges = {BUYS: Edges([0], [0], edge_data={"time": [5]}), ("item", "rev_buys", "user"): ([0], [0])}
    gformat.write_hetero(path, edges)
    NeighborLoader(to_pyg(path), [1], "user", [1], time_attr="time")
    assert "has no times" in caplog.text
    gformat.update(path, node_data={"time": [0]}, node_type="item")
    with pytest.raises(gformat.UsageError, match=r"rev_buys.*has no times"):
        NeighborLoader(path, [1], "user", [1], time_attr="time")


def test_a_class_has_one_label_in_every_split(given):
    data = star()
    data.rating = torch.tensor([0, 1, 1, -1])  # the last is not known
    data.val_mask = torch.tensor([False, False, True, False])
    graph = given(data)
    for mask, labels in (("train_mask", [1, 2, 0, 0]), ("val_mask", [2, 0])):
        (batch,) = LinkNeighborLoader(graph, [1], mask, "rating", neg_sampling_ratio=1, batch_size=2)
        assert batch.edge_label.tolist() == labels


def test_triplets_keep_their_labels(given):
    (batch,) = LinkNeighborLoader(given(star()), [1], [[1, 2], [0, 0]], [0, 3], neg_sampling="triplet", batch_size=2)
    assert batch.edge_label.tolist() == [0, 3]


def test_negatives_of_merged_triplets_keep_their_relation(path):
    """Each user buys all items but one, which is then its only negative."""
    users, items = np.nonzero(np.arange(3)[:, None] != np.arange(3))
    edges = {
        BUYS: Edges(users, items, edge_data={"y": users}),
        ("item", "shown", "user"): Edges(items, (users + 1) % 3, edge_data={"y": items + 10}),
    }
    gformat.write_hetero(path, edges)
    options = {"neg_sampling": ("triplet", 4), "check_negatives": True, "merge_relations": True, "shuffle": True}
    (batch,) = LinkNeighborLoader(path, [1], edge_label="y", batch_size=12, **options)
    relations, sources = batch.edge_label_type, batch.n_id[batch.src_index]
    assert relations.bincount().tolist() == [6, 6] and torch.equal(batch.edge_label, sources + 10 * relations)
    assert (batch.n_id[batch.dst_neg_index] == ((sources + relations) % 3)[:, None]).all()
    assert (batch.node_type[batch.dst_neg_index] == batch.node_type[batch.dst_pos_index][:, None]).all()
    with pytest.raises(gformat.UsageError, match="name their labels"):
        LinkNeighborLoader(path, [1], edge_label=range(12), **options)


def test_a_mask_of_integers_is_not_taken_for_nodes(given):
    with pytest.raises(gformat.UsageError, match=r"\.bool\(\)"):
        NeighborLoader(given(star()), [1], torch.tensor([0, 1, 1, 0, 1]))


def test_a_file_may_split_both_its_nodes_and_its_edges(path):
    gformat.write(path, np.arange(10), np.arange(1, 11))
    gformat.hold_out(path)
    gformat.hold_out(path, node_type="node")
    (batch,) = NeighborLoader(path, [1], "train_mask", batch_size=11)
    assert batch.batch_size == 9 and len(batch.train_mask) == batch.num_nodes
