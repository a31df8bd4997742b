"""`hold_out`, against what NumPy makes of the records."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import gformat
from gformat import Edges
from gformat._cli.main import cli

MASKS = ("train_mask", "val_mask", "test_mask")
BUYS, BOUGHT, LIKE = ("user", "buys", "item"), ("item", "bought_by", "user"), ("item", "like", "item")


def numbers(data):
    """Each row's split as 0, 1 or 2, or -1 for none."""
    masks = np.stack([np.asarray(data[name][:]) for name in MASKS])
    assert masks.dtype == bool and masks.sum(axis=0).max() == 1
    return np.where(masks.any(axis=0), masks.argmax(axis=0), -1)


def splits_by_pair(graph):
    """For each two nodes, the splits of all edges between them, in any relation."""
    found = {}
    for key in graph.relations:
        table = graph[key].to_arrow()
        for src, dst, split in zip(table["src"].to_pylist(), table["dst"].to_pylist(), numbers(table)):
            found.setdefault(frozenset([(key[0], src), (key[2], dst)]), set()).add(split)
    return found


@pytest.mark.parametrize(
    "options", [{}, {"undirected": True, "layout": "both", "num_partitions": 3}, {"edge_ids": False}]
)
def test_a_random_split_keeps_all_edges_of_a_pair_together(path, options):
    ends = np.random.default_rng(0).integers(40, size=(4, 1500))
    gformat.write_hetero(path, {BUYS: ends[:2], LIKE: ends[2:]}, **options)
    gformat.hold_out(path, val=0.1, test=0.2)
    gformat.validate(path)  # which compares the layouts
    graph = gformat.open(path)
    first = splits_by_pair(graph)
    assert set(map(len, first.values())) == {1}
    counts = np.bincount(np.concatenate([numbers(graph[key].to_arrow()) for key in graph.relations]))
    np.testing.assert_allclose(counts / counts.sum(), [0.7, 0.1, 0.2], atol=0.005)
    for seed in (0, 1):
        gformat.hold_out(path, val=0.1, test=0.2, seed=seed)
        assert (splits_by_pair(gformat.open(path)) == first) == (seed == 0)


def test_one_relation_takes_its_reverse_along_under_any_name(path):
    src, dst = np.random.default_rng(0).integers(30, size=(2, 200))
    gformat.write_hetero(path, {BUYS: (src, dst), BOUGHT: (dst[::-1], src[::-1]), LIKE: (src, dst)})
    gformat.hold_out(path, relation="buys")
    graph = gformat.open(path)
    assert numbers(graph[BUYS].edge_data).tolist() == numbers(graph[BOUGHT].edge_data)[::-1].tolist()
    assert not list(graph[LIKE].edge_data)


def test_nodes_get_exact_shares_and_deleted_ones_none(path, tmp_path):
    gformat.write(tmp_path / "all.gf", [0], [1], num_nodes=103, num_partitions=2)
    gformat.convert(tmp_path / "all.gf", path, drop_nodes=[5, 60, 102])
    result = CliRunner().invoke(cli, ["hold-out", str(path), "--node-type", "node", "--val", "0.25", "--test", "0"])
    assert "75 nodes are for training, 25 for validation and 0 for the test" in result.output
    gformat.validate(path)
    splits = numbers(gformat.open(path).node_data)
    assert np.flatnonzero(splits < 0).tolist() == [5, 60, 102] and np.bincount(splits + 1).tolist() == [3, 75, 25]


TIMES = np.array([3, -2, 9, 0, 7, 9, -5, 1, 2, 5])


@pytest.mark.parametrize("times", [TIMES, TIMES / 4, TIMES.astype("M8[s]"), (TIMES + 5).astype(np.uint64)], ids=str)
def test_the_latest_are_held_out_and_ties_stay_together(path, times):
    gformat.write(path, np.arange(10), np.zeros(10, int), edge_data={"at": times}, undirected=True, num_nodes=10)
    gformat.hold_out(path, val=0.2, test=0.1, by="at")
    assert numbers(gformat.open(path).edge_data).tolist() == [0, 0, 2, 0, 1, 2, 0, 0, 0, 1] * 2


@pytest.mark.parametrize("times", [[1, np.nan, 3, 2], np.array([1, "NaT", 3, 2], "M8[s]")], ids=str)
def test_a_row_without_a_time_is_in_no_split(path, times):
    gformat.write(path, [0], [3], node_data={"born": times})
    gformat.hold_out(path, by="born")
    assert numbers(gformat.open(path).node_data).tolist() == [0, -1, 2, 1]


def test_a_column_names_the_splits(path, tmp_path):
    (tmp_path / "a.csv").write_text("src,dst,split\n0,1,Train\n1,2,valid\n2,3,\n3,4,TEST\n4,0,train\n")
    gformat.convert(tmp_path / "a.csv", path, keep_columns=True)
    gformat.hold_out(path, by="split")
    assert numbers(gformat.open(path).edge_data).tolist() == [0, 1, -1, 2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"val": 0.5, "test": 0.5}, "less than 1"),
        ({"test": float("nan")}, "shares from 0"),
        ({"node_type": "user", "relation": "buys"}, "not both"),
        ({"by": "tme"}, "'time'"),
        ({"by": "same"}, "train_mask would be empty"),
        ({"by": "word"}, "category 'spare'"),
        ({"by": "rows"}, "one time"),
        ({"by": "own"}, "bought_by.*lacks 'own'"),
        ({"by": "born"}, "choose one by node_type"),
    ],
)
def test_what_is_refused_leaves_the_file_as_it_was(path, options, message):
    data = {"time": [1, 2, 3], "same": [1, 1, 1], "word": ["train", "spare", "test"], "rows": np.eye(3)}
    ends = [0, 1, 2]
    edges = {BUYS: Edges(ends, ends, edge_data=data | {"own": ends}), BOUGHT: Edges(ends, ends, edge_data=data)}
    gformat.write_hetero(path, edges, node_data={"user": {"born": ends}, "item": {"born": ends}})
    before = path.read_bytes()
    with pytest.raises(gformat.GFormatError, match=message):
        gformat.hold_out(path, **options)
    assert path.read_bytes() == before


def test_a_column_that_parts_an_edge_from_its_mirror_is_refused(path):
    gformat.write(path, [0, 1], [1, 2], undirected=True)
    gformat.update(path, edge_data={"split": ["train", "test", "train", "train"]})
    with pytest.raises(gformat.InputError, match="its reverse in different splits"):
        gformat.hold_out(path, by="split")


def test_a_collection_is_split_by_graph(path):
    shutil.copy(Path(__file__).parents[2] / "conformance/valid/collection.gf", path)
    gformat.hold_out(path, val=0.1, test=0.1)
    gformat.validate(path)
    graphs = gformat.open(path).graphs
    assert np.bincount(numbers(graphs.data)).tolist() == [len(graphs) - 2, 1, 1]


HOLD_OUT = """
import re, sys, gformat
gformat.hold_out(sys.argv[1], by="time", memory=sys.argv[2] or None, threads=2)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_it_stays_within_a_bound_that_it_would_pass(path):
    count = 12_000_000
    times = np.arange(count, dtype=np.int32)[::-1] - 1000
    gformat.write(path, [0], [1], node_data={"time": times}, num_nodes=count)

    def peak(bound):
        command = [sys.executable, "-c", HOLD_OUT, path, bound]
        return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1024

    assert peak("") > 280 >= peak("280M")
    data = gformat.open(path).node_data
    assert np.array_equal(data["test_mask"][:], times >= count * 0.9 - 1000)
    assert np.array_equal(data["train_mask"][:], times < count * 0.8 - 1000)
