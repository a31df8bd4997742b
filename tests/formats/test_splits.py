"""`--split`, `--node-split`, `--inverse`, and OGB's splits."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

import gformat

MASKS = ("train_mask", "val_mask", "test_mask")


def edges_in(graph):
    """For each mask, its edges by their original ids."""
    found = [set(), set(), set()]
    for key in graph.relations:
        for row in graph[key].to_arrow().to_pylist():
            (number,) = [number for number, name in enumerate(MASKS) if row[name]]
            found[number].add((row["src"], key[1], row["dst"]))
    return found


def nodes_in(nodes):
    return [sorted(nodes.ids.to_original(np.flatnonzero(nodes.node_data[name][:])).tolist()) for name in MASKS]


@pytest.fixture
def triples(save):
    save("France\tcontains\tParis / Paris\tnear\tReims / Italy\tcontains\tRome", "kg/train.txt")
    save("France\tcontains\tReims", "kg/valid.txt")
    save("Rome\tnear\tOstia", "kg/test.txt")
    return "--src 0 --relation 1 --dst 2 --no-header " + " ".join(
        f"--split {name}=kg/{name}.txt" for name in ("train", "valid", "test")
    )


TRAIN = {("France", "contains", "Paris"), ("Paris", "near", "Reims"), ("Italy", "contains", "Rome")}
SPLITS = [TRAIN, {("France", "contains", "Reims")}, {("Rome", "near", "Ostia")}]


def with_inverses(splits):
    return [split | {(dst, f"rev_{name}", src) for src, name, dst in split} for split in splits]


@pytest.mark.parametrize("inputs", ["", "kg", "kg/train.txt --reorder degree"])
def test_each_file_of_edges_marks_its_split(run, triples, inputs):
    assert edges_in(run(f"{inputs} {triples}").graph) == SPLITS


def test_inverses_are_declared_and_grow_with_their_relations(run, triples, save, tmp_path):
    graph = run(f"{triples} --inverse").graph
    assert edges_in(graph) == with_inverses(SPLITS)
    assert graph["node", "contains", "node"].reverse == ("node", "rev_contains", "node")
    graph.close()
    (tmp_path / "out.gf").rename("old.gf")
    assert edges_in(run("old.gf --inverse").graph) == with_inverses(SPLITS)
    save("Italy\tcontains\tOstia / Rome\trules\tItaly", "new.txt")
    new = {("Italy", "contains", "Ostia"), ("Rome", "rules", "Italy")}
    grown = with_inverses([SPLITS[0], SPLITS[1], SPLITS[2] | new])
    assert edges_in(run("old.gf --split test=new.txt").graph) == grown
    run(triples).graph.close()
    (tmp_path / "out.gf").replace("old.gf")
    assert edges_in(run("old.gf --split test=new.txt --inverse").graph) == grown


def test_lists_of_nodes_mark_their_splits(run, save, tmp_path):
    save("src,dst / ann,bo / bo,New York / cy,gene", "edges.csv")
    save("id / cy / ann", "a.txt")
    save("gene / New York", "b.txt")
    graph = run("edges.csv --node-split train=a.txt --node-split test=b.txt --reorder degree").graph
    assert nodes_in(graph) == [["ann", "cy"], [], ["New York", "gene"]]

    save("src,dst / 10,7 / 11,7 / 12,8", "pairs.csv")
    np.save(tmp_path / "some.npy", [12, 10])
    graph = run("pairs.csv --bipartite --ids map --node-split src:valid=some.npy").graph
    assert nodes_in(graph["src"]) == [[], [10, 12], []] and not list(graph["dst"].node_data)


def test_splits_may_be_objects(path):
    gformat.convert([], path, split={"train": [(0, 1), (1, 2)], "val": [(2, 0)]}, node_split={"test": [2]})
    graph = gformat.open(path)
    assert edges_in(graph) == [{(0, "edge", 1), (1, "edge", 2)}, {(2, "edge", 0)}, set()]
    assert nodes_in(graph) == [[], [], [2]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("edges.csv --split test=more.csv", "edges.csv is in no split"),
        ("--split spare=more.csv", "takes the names train, val and test"),
        ("--split train=more.csv --split test=./more.csv", "named for two splits"),
        ("edges.csv --node-split train=ann.txt --node-split test=ann.txt", "'ann' is listed before"),
        ("more.csv --node-split train=ann.txt", "'ann' is unknown"),
        ("edges.csv --node-split train=more.csv", "one id a line"),
        ("edges.csv --inverse --undirected", "not both"),
        ("both.csv --inverse", "already"),
    ],
)
def test_what_is_refused(run, save, arguments, message):
    save("src,dst / ann,bo", "edges.csv")
    save("src,dst / bo,cy", "more.csv")
    save("src,dst,relation / a,b,r / b,a,rev_r", "both.csv")
    save("ann", "ann.txt")
    result = run(arguments)
    assert result.graph is None and message in result.messages


@pytest.fixture
def ogb(save):
    for name, text in {"edge": "0,1 / 1,2 / 3,2", "num-node-list": "5", "num-edge-list": "3"}.items():
        save(text, f"ogbl_citation2/raw/{name}.csv")
    return save("5 / 6 / 7 / 8 / 9", "ogbl_citation2/raw/node-label.csv").parents[1]


def test_ogbs_splits_of_nodes_follow_a_reordering(ogb, save, path):
    for name, text in {"train": "4 / 0", "valid": "2", "test": "1"}.items():
        save(text, f"{ogb.name}/split/time/{name}.csv")
    gformat.convert(ogb, path, reorder="degree")
    assert nodes_in(gformat.open(path)) == [[0, 4], [2], [1]]
    save("5", f"{ogb.name}/split/time/test.csv")
    with pytest.raises(gformat.InputError, match=r"test\.csv must list numbers below 5"):
        gformat.convert(ogb, path, force=True)


def test_ogbs_splits_by_node_type(save, tmp_path, path):
    save("paper / 3", "ogbn_mag/raw/num-node-dict.csv")
    save("2 / 0", "ogbn_mag/split/time/paper/train.csv")
    save("1", "ogbn_mag/split/time/paper/test-dev.csv")
    gformat.convert(tmp_path / "ogbn_mag", path)
    assert gformat.open(path).blobs["split/time/paper/test-dev"].tobytes() == b"1\n"
    assert gformat.open(path).node_data["train_mask"][:].tolist() == [True, False, True]


@pytest.mark.parametrize("has_data", [False, True])
def test_the_line_that_adds_ogbs_pickled_splits_works(ogb, save, tmp_path, monkeypatch, has_data):
    for name in ("train", "valid", "test"):
        save(b"a pickle", f"{ogb.name}/split/time/{name}.pt")
    if has_data:
        save("2001 / 2002 / 2003", f"{ogb.name}/raw/edge_year.csv")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gformat.InputError, match=r"are pickles.*Name \S*raw ") as refusal:
        gformat.convert(ogb, "plain.gf")
    gformat.convert(ogb / "raw", "plain.gf")
    loaded = {"valid.pt": {"edge": np.array([[4, 0], [4, 1]])}, "test.pt": {"source_node": [0], "target_node": [3]}}
    torch = SimpleNamespace(load=lambda file, weights_only: loaded[re.split(r"[\\/]", file)[-1]])
    exec(re.search(r"gformat\.convert\(.*", str(refusal.value))[0], {"gformat": gformat, "torch": torch})
    graph = gformat.open("graph.gf")
    pairs = [sorted((src, dst) for src, _, dst in split) for split in edges_in(graph)]
    assert pairs == [[(0, 1), (1, 2), (3, 2)], [(4, 0), (4, 1)], [(0, 3)]]
    assert graph.node_data["y"][:].tolist() == [5, 6, 7, 8, 9]
    assert not has_data or graph.edge_data["edge_year"][:].tolist() == [2001, 2002, 2003, -1, -1, -1]
