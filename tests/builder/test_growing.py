"""A graph that grows day by day is the graph of all its inputs, and keeps its numbers and codes."""

import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import gformat
from gformat._files.output import open_locked
from gformat._tasks import memory, sorted_runs, sorting, splicing
from tests.builder.contents import edges_of, ids_of, nodes_of
from tests.graphs import graph_bytes

ID_STYLES = {
    "kept": lambda number: number,
    "sparse": lambda number: (number * 7919 % 101 - 50) * 10**9,
    "text": lambda number: f"n{number * 7919 % 101}",
}


def random_days(seed, style, count=3):
    """Each day has edges, among more nodes than the day before, and rows for its new nodes and for some old ones."""
    rng = np.random.default_rng(seed)
    name = ID_STYLES[style]
    days = []
    known = 0
    for day in range(count):
        total = known + int(rng.integers(4 if day == 0 else 0, 9))
        src = [*range(known, total), *rng.integers(0, total, rng.integers(1, 40)).tolist()]
        dst = np.minimum(rng.integers(0, 2 * total, len(src)), total - 1).tolist()  # the last node is a hub
        edges = {
            "src": [name(node) for node in src],
            "dst": [name(node) for node in dst],
            "weight": rng.integers(1, 9, len(src)).astype(np.float32),
            "time": rng.integers(0, 4, len(src)),
            "kind": [f"k{code}" for code in rng.integers(-day, 3, len(src))],
        }
        listed = [*np.flatnonzero(rng.random(known) < 0.3).tolist(), *range(known, total)] or [0]
        nodes = {
            "id": [name(node) for node in listed],
            "size": rng.integers(0, 99, len(listed)),
            "group": [f"g{code}" for code in rng.integers(-day, 2, len(listed))],
        }
        days.append((pa.table(edges), pa.table(nodes)))
        known = total
    return days


def latest_rows(tables):
    return pa.Table.from_pylist(list({row["id"]: row for table in tables for row in table.to_pylist()}.values()))


@pytest.fixture
def tiny_windows(monkeypatch):
    monkeypatch.setattr(sorted_runs, "_WINDOW", 5)
    monkeypatch.setattr(splicing, "_POSITIONS", 4)


SETTINGS = [
    ({}, {}),
    ({"undirected": True, "layout": "both", "num_partitions": 3}, {}),
    ({"undirected": True, "row_order": "time", "compress": True}, {}),
    ({"layout": "csr", "index_dtype": "int64", "indptr": "sparse"}, {"drop_self_loops": True, "indptr": "sparse"}),
    ({"undirected": True}, {"merge": "sum"}),
    ({"bipartite": True, "undirected": True, "num_partitions": 2}, {}),
    ({"undirected": True, "num_partitions": 2}, {"relation": "kind"}),
]


@pytest.mark.parametrize("style", ID_STYLES)
@pytest.mark.parametrize(("once", "daily"), SETTINGS, ids=lambda options: "-".join(options))
def test_growing_day_by_day_gives_the_graph_of_one_conversion(tmp_path, path, tiny_windows, pool, style, once, daily):
    daily = daily | {"keep_columns": True, "force": True}
    whole = tmp_path / "whole.gf"
    for seed in range(2):
        if seed and style == "text":
            daily["engine"] = pool
        days = random_days(seed, style)
        data = [{"node_data": nodes} for _, nodes in days]
        all_data = {"node_data": latest_rows(nodes for _, nodes in days)}
        if once.get("bipartite"):
            data = [{}] * len(days)
            all_data = {}
        gformat.convert(days[0][0], path, **data[0], **once | daily)
        for (edges, _), own_data in zip(days[1:], data[1:]):
            before = gformat.open(path)
            gformat.convert([path, edges], path, **own_data, **daily)
            gformat.validate(path)
            assert_continues(before, gformat.open(path))

        grown = gformat.open(path)
        all_edges = pa.concat_tables(edges for edges, _ in days)
        gformat.convert(all_edges, whole, **all_data, **once | daily)
        assert edges_of(grown) == edges_of(gformat.open(whole))
        assert nodes_of(grown) == nodes_of(gformat.open(whole))

        bounds = {name: grown[name].bounds for name in grown.node_types}
        gformat.convert(all_edges, whole, ids_from=path, bounds=bounds, **all_data, **once | daily)
        assert graph_bytes(whole) == graph_bytes(path)


def assert_continues(before, after):
    assert after.relations[: len(before.relations)] == before.relations
    for name in before.node_types:
        assert ids_of(after[name])[: before[name].num_nodes] == ids_of(before[name])
        assert after[name].bounds[:-1].tolist() == before[name].bounds[:-1].tolist()
        if "group" in before[name].node_data:
            labels = before[name].node_data["group"].labels
            assert after[name].node_data["group"].labels[: len(labels)] == labels


def test_new_ids_codes_and_edge_ids_follow_the_old(save, path, tmp_path):
    old = save("src,dst,kind / m,x,likes / x,z,pays", "old.csv")
    gformat.convert(old, path, keep_columns=True, undirected=True, metadata={"day": "1"}, blobs={"b": b"blob"})
    gformat.convert([path, save("src,dst,kind / b,m,pays / a,z,asks")], tmp_path / "new.gf", keep_columns=True)
    graph = gformat.open(tmp_path / "new.gf")
    assert ids_of(graph["node"]) == ["m", "x", "z", "a", "b"]
    assert graph.ids.from_original(["a", "z"]).tolist() == [3, 2]
    forward = [("m", "x", "likes"), ("x", "z", "pays"), ("b", "m", "pays"), ("a", "z", "asks")]
    both = forward + [(dst, src, kind) for src, dst, kind in forward]
    assert [(row["src"], row["dst"], row["kind"]) for row in edges_of(graph)["node", "edge", "node"]] == both
    assert sorted(set(graph.edges().edge_data["kind"][graph.edges().edge_ids == 3])) == [2]
    assert (graph.metadata["day"], graph.blobs["b"].tobytes()) == ("1", b"blob")


def test_only_the_new_records_are_sorted(path, monkeypatch):
    rng = np.random.default_rng(0)
    gformat.write(path, *rng.integers(0, 500, (2, 5000)), layout="both")
    sizes = []
    sort_columns = sorting.sort_columns
    monkeypatch.setattr(
        sorting, "sort_columns", lambda *given: (sizes.append(len(given[0]["src"])), sort_columns(*given))
    )
    gformat.convert([path, rng.integers(0, 510, (50, 2))], path, force=True)
    assert sizes == [50, 50]
    assert gformat.open(path).num_edges == 5050


@pytest.mark.parametrize(
    ("old_options", "new_options"),
    [
        ({}, {"undirected": True}),
        ({"bipartite": True}, {"undirected": True}),
        ({}, {"layout": "both", "row_order": "time"}),
        ({"edge_ids": False}, {}),
        ({}, {"edge_ids": False}),
        ({"reorder": "degree"}, {}),
    ],
)
def test_settings_may_change_while_a_graph_grows(tmp_path, path, old_options, new_options):
    (first, _), (second, _) = random_days(5, "text", 2)
    gformat.convert(first, path, **old_options)
    gformat.convert([path, second], path, force=True, **new_options)
    gformat.validate(path)
    gformat.convert(pa.concat_tables([first, second]), tmp_path / "whole.gf", **old_options, **new_options)
    assert edges_of(gformat.open(path)) == edges_of(gformat.open(tmp_path / "whole.gf"))


@pytest.mark.parametrize(
    ("old", "new", "ids"),
    [
        ("0 1 / 1 2", "2 4", [0, 1, 2, 3, 4]),
        ("0 1 / 1 2", "2 -4", [0, 1, 2, -4]),
        ("0 1 / 1 2", "src dst / 2 x / 10 a", ["0", "1", "2", "10", "a", "x"]),
        ("-9 10 / 10 2", f"2 {2**70}", [-9, 2, 10, 2**70]),
        ("-9 10 / 10 9", "src dst / 9 x", ["-9", "9", "10", "x"]),
        ("src dst / 7 x", "7 8", ["7", "x", "8"]),
        ("src dst / 7.0 x", "src dst / 7.0 8.0", ["7.0", "x", "8.0"]),
    ],
)
def test_ids_of_another_kind(save, path, old, new, ids):
    gformat.convert(save(old), path)
    gformat.convert([path, save(new)], path, force=True, ids="text" if isinstance(ids[0], str) else None)
    gformat.validate(path)
    assert ids_of(gformat.open(path)["node"]) == ids


def test_new_nodes_need_rows_and_old_rows_can_change(save, path, tmp_path):
    gformat.convert(save("src,dst / a,b"), path, node_data=save("id,x,y / a,1.5,red / b,2.5,tan", "old.csv"))
    inputs = [path, save("src,dst / b,c", "new.csv")]
    output = tmp_path / "new.gf"
    with pytest.raises(gformat.InputError, match="'x', 'y' has no row for 1 of the 3 nodes, such as 'c'"):
        gformat.convert(inputs, output)
    with pytest.raises(gformat.InputError, match="no row for 2 of the 3 nodes"):
        gformat.convert(inputs, output, node_data=save("id,x,y,z / c,1.5,red,1", "t.csv"))
    with pytest.raises(gformat.InputError, match="holds categories, but its new values are numbers"):
        gformat.convert(inputs, output, node_data=pa.table({"id": ["c"], "x": [1.5], "y": [7]}))
    assert not output.exists()
    table = save("id,x / a,9.5 / c,3.5 / d,4.5", "t.csv")
    gformat.convert(inputs, output, node_data=table, missing_ids="fill", unknown_ids="add")
    rows = {"a": (9.5, "red"), "b": (2.5, "tan"), "c": (3.5, None), "d": (4.5, None)}
    assert nodes_of(gformat.open(output))["node"] == {key: {"x": x, "y": y} for key, (x, y) in rows.items()}


def test_edge_columns_must_match(save, path):
    gformat.convert(save("src,dst,weight,time / 0,1,0.1,2024-01-01"), path, weight_dtype="float64")
    for text, problem in [
        ("src,dst,time / 1,2,2024-01-02", "new edges .* have no 'weights'"),
        ("src,dst,weight / 1,2,0.3", "new edges .* have no 'time'"),
        ("src,dst,weight,time / 1,2,0.3,5", "holds dates, but its new values are numbers"),
    ]:
        with pytest.raises(gformat.InputError, match=problem):
            gformat.convert([path, save(text)], path, force=True)
    later = pa.array([np.datetime64("2024-01-02T00:00:00.000000001")])
    gformat.convert([path, pa.table({"src": [1], "dst": [2], "weight": [0.2], "time": later})], path, force=True)
    gformat.convert([path, save("src,dst,weight,time / 2,3,0.3,2024-01-03")], path, force=True)
    edges = gformat.open(path).edges()
    assert edges.weights.tolist() == [0.1, 0.2, 0.3]
    day = 86_400 * 10**9
    assert (edges.edge_data["time"].astype(np.int64) - 19723 * day).tolist() == [0, day + 1, 2 * day]


@pytest.mark.parametrize("dtype", ["float16", "qint8"])
def test_features_keep_their_dtype_and_their_values(path, dtype):
    x = np.random.default_rng(0).normal(size=(50, 4))
    gformat.write(path, range(50), [0] * 50, node_data={"x": x}, feature_dtype=dtype, compress=["x"])
    before = gformat.open(path).node_data["x"][:]
    table = pa.table({"id": [50], "x": [x[:2].mean(axis=0).tolist()]})
    gformat.convert([path, [(50, 1)]], path, node_data=table, force=True)
    after = gformat.open(path).node_data["x"][:]
    assert after.dtype == before.dtype
    assert np.array_equal(after[:50], before)
    assert np.allclose(after[50], x[:2].mean(axis=0), atol=0.02)
    grown = path.read_bytes()
    gformat.convert(path, path, force=True, feature_dtype=dtype, compress=["x"])
    assert path.read_bytes() == grown


def test_a_manifest_adds_node_types_and_relations(save, path):
    gformat.write_hetero(path, {("user", "buys", "item"): ([0], [1])}, undirected=True, num_partitions=2)
    gformat.convert([path, save("1 0")], path, force=True)
    save("src,dst / 1,red", "tags.csv")
    manifest = save('[[edges]] / relation = ["item", "has", "tag"] / files = "tags.csv"', "more.toml")
    gformat.convert([path, manifest], path, force=True)
    gformat.validate(path)
    pairs = {key: [(row["src"], row["dst"]) for row in rows] for key, rows in edges_of(gformat.open(path)).items()}
    assert pairs == {
        ("user", "buys", "item"): [(0, 1), (1, 0)],
        ("item", "rev_buys", "user"): [(1, 0), (0, 1)],
        ("item", "has", "tag"): [(1, "red")],
        ("tag", "rev_has", "item"): [("red", 1)],
    }
    with pytest.raises(gformat.UsageError, match="a manifest says which"):
        gformat.convert([path, save("1 0")], path, force=True)


def test_inputs_that_number_their_own_nodes(path):
    gformat.write(path, [0], [1], original_ids=[30, 10], node_data={"size": [3, 1]})
    more = nx.DiGraph()
    more.add_nodes_from([(20, {"size": 2}), (10, {"size": 7}), (5, {"size": 0})])
    more.add_edge(20, 10)
    gformat.convert([gformat.open(path), more], path, force=True)
    graph = gformat.open(path)
    assert ids_of(graph["node"]) == [30, 10, 5, 20]
    assert graph.node_data["size"][:].tolist() == [3, 7, 0, 2]
    assert graph.in_neighbors(1).tolist() == [0, 3]

    gformat.write(path, [0], [1], force=True)
    gformat.convert([path, scipy.sparse.coo_array(([1], ([2], [0])), (4, 4))], path, force=True, weight="none")
    assert (gformat.open(path).num_nodes, gformat.open(path).in_neighbors(0).tolist()) == (4, [2])


def test_a_rebuild_keeps_nodes_and_relations_that_its_inputs_lack(save, path, tmp_path):
    gformat.convert(save("src,dst,relation / m,x,pays / x,z,rates"), path)
    gformat.convert(save("src,dst,relation / a,z,asks / z,m,rates"), tmp_path / "new.gf", ids_from=path)
    graph = gformat.open(tmp_path / "new.gf")
    assert ids_of(graph["node"]) == ["m", "x", "z", "a"]
    assert [(key[1], graph[key].num_edges) for key in graph.relations] == [("pays", 0), ("rates", 1), ("asks", 1)]


def test_refusals(save, path, tmp_path):
    gformat.write(path, [0], [1])
    edges = save("1 2")
    for inputs, options, problem in [
        ([edges, path], {}, "unless it comes first"),
        ([path, edges], {"reorder": "degree"}, "keep their numbers"),
        ([path, edges], {"ids_from": path}, "leave out --ids-from"),
        ([path, edges], {"num_nodes": 2}, "not a node number"),
        ([path, edges], {"bipartite": True}, "within one node type"),
    ]:
        with pytest.raises(gformat.GFormatError, match=problem):
            gformat.convert(inputs, tmp_path / "new.gf", **options)
    lock = open_locked(str(path))
    with pytest.raises(gformat.FileError, match="another process is changing"):
        gformat.convert([path, edges], path, force=True)
    lock.close()


def grow_and_die(inputs, calls, options):
    steps = []

    def progress(*step):
        steps.append(step)
        if len(steps) == calls:
            os.kill(os.getpid(), signal.SIGKILL)

    if calls == "after the rename":
        replace = os.replace
        os.replace = lambda old, new: (replace(old, new), new.endswith(".gf") and os.kill(os.getpid(), signal.SIGKILL))
    gformat.convert(inputs, inputs[0], progress=progress, **options)


def test_a_kill_at_any_point_leaves_the_old_file_or_the_new(save, path, tmp_path):
    gformat.convert(save("src,dst / a,b / b,c / c,a"), path, undirected=True, num_partitions=2)
    old = path.read_bytes()
    inputs = [path, save("src,dst / d,a / b,e")]
    options = {"force": True, "resume": True, "drop_nodes": save("c", "gone.txt")}
    steps = []
    gformat.convert(inputs, tmp_path / "new.gf", progress=lambda *step: steps.append(step), **options)
    for calls in [*range(1, len(steps), 3), len(steps), "after the rename"]:
        assert path.read_bytes() == old
        process = multiprocessing.get_context("fork").Process(target=grow_and_die, args=(inputs, calls, options))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    assert path.read_bytes() == (tmp_path / "new.gf").read_bytes()


def test_small_tasks_in_other_processes_give_the_same_bytes(path, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    gformat.write(path, *rng.integers(0, 900, (2, 20_000)), undirected=True, num_partitions=3)
    np.save(tmp_path / "new.npy", rng.integers(0, 1000, (3000, 2)))
    inputs = [path, tmp_path / "new.npy"]
    gformat.convert(inputs, tmp_path / "plain.gf", drop_nodes=[5])
    monkeypatch.setattr(memory, "MAX_TASK_BYTES", 100_000)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        gformat.convert(inputs, tmp_path / "small.gf", drop_nodes=[5], engine=pool)
    assert (tmp_path / "small.gf").read_bytes() == (tmp_path / "plain.gf").read_bytes()


def test_edge_data_that_one_side_lacks_can_be_filled(path):
    gformat.convert(pa.table({"src": [0], "dst": [1], "old": ["a"]}), path, keep_columns=True, layout="both")
    new = pa.table({"src": [1], "dst": [0], "new": ["b"]})
    gformat.convert([path, new], path, keep_columns=True, missing_ids="fill", force=True)
    gformat.validate(path)
    rows = edges_of(gformat.open(path))["node", "edge", "node"]
    assert [(row["old"], row["new"]) for row in rows] == [("a", None), (None, "b")]


def test_shards_with_dates_in_different_units(path, tmp_path):
    instant = np.datetime64("2024-01-01T00:00:00")
    for unit in ("ms", "us"):
        pq.write_table(
            pa.table({"src": [0], "dst": [1], "time": [instant.astype(f"M8[{unit}]")]}), tmp_path / f"{unit}.parquet"
        )
    gformat.convert(str(tmp_path / "*.parquet"), path)
    assert gformat.open(path).edges().edge_data["time"].astype(np.int64).tolist() == [19723 * 86_400 * 10**6] * 2


def test_rows_without_a_date_are_filled_with_no_date(save, path):
    nodes = save("id,joined / a,2024-01-01 / b,2024-01-02", "nodes.csv")
    gformat.convert(save("src,dst,time / a,b,2024-01-03"), path, node_data=nodes)
    gformat.convert([path, save("src,dst / b,c")], path, missing_ids="fill", force=True)
    graph = gformat.open(path)
    assert graph["node"].to_arrow()["joined"].is_null().to_pylist() == [False, False, True]
    assert graph.to_arrow()["time"].is_null().to_pylist() == [False, True]


def test_missing_rows_are_counted_without_a_pass_over_the_nodes(save, path):
    gformat.write(path, [0], [1], node_data={"x": [1, 2]})
    table = save("id,x / 2,3 / 4,5", "nodes.csv")
    with pytest.raises(gformat.InputError, match=f"no row for {10**15 - 4} of the {10**15} nodes, such as 3"):
        gformat.convert([path, [(1, 2)]], path, node_data=table, num_nodes=10**15, force=True)
