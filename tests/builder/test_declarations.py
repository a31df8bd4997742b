"""The header names reverses and times only where that is true, whatever has happened to the file."""

from pathlib import Path

import numpy as np
import pytest

import gformat
from gformat import Edges

BUYS = ("user", "buys", "item")
BOUGHT = ("item", "rev_buys", "user")
EDGE = ("node", "edge", "node")
BOSS = ("staff", "f2p_boss", "staff")
REV_BOSS = ("staff", "rev_f2p_boss", "staff")
SYMMETRIC = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reverses(path):
    gformat.validate(path)
    with gformat.open(path) as graph:
        return {key: graph[key].reverse for key in graph.relations}


def database():
    Path("staff.csv").write_text("id,boss,hired\n1,,2020-01-01\n2,1,2021-01-01\n3,1,2022-01-01\n")
    Path("db.toml").write_text(
        '[tables.staff]\nfiles = "staff.csv"\nprimary_key = "id"\nforeign_keys = {boss = "staff"}\ntime = "hired"\n'
    )
    gformat.convert("db.toml", "db.gf")


def test_a_relation_is_symmetric_only_if_all_its_records_are_mirrored():
    Path("a.mtx").write_text(SYMMETRIC)
    Path("b.mtx").write_text(SYMMETRIC.replace("symmetric", "general"))
    gformat.convert("a.mtx", "all.gf")
    gformat.convert(["a.mtx", "b.mtx"], "some.gf")
    gformat.convert("b.mtx", "none.gf")
    gformat.convert(["none.gf", "a.mtx"], "later.gf", again=True)
    gformat.convert("none.gf", "made.gf", undirected=True)
    gformat.convert(["all.gf", "b.mtx"], "grown.gf", again=True)
    found = {name: reverses(f"{name}.gf")[EDGE] for name in ("all", "some", "none", "later", "made", "grown")}
    assert found == {"all": EDGE, "some": None, "none": None, "later": None, "made": EDGE, "grown": EDGE}


@pytest.mark.parametrize(
    ("backward", "is_declared"),
    [
        (Edges([2, 3], [0, 1], edge_data={"r": [1.0, np.nan]}), True),
        (Edges([2, 3], [0, 1], edge_data={"r": [2.0, np.nan]}), False),
        (Edges([3, 2], [1, 0], edge_data={"r": [1.0, np.nan]}), False),
        (Edges([2, 3], [0, 1]), False),
    ],
)
def test_a_given_reverse_is_declared_if_it_holds_the_same_records(backward, is_declared):
    gformat.write_hetero("g.gf", {BUYS: Edges([0, 1], [2, 3], edge_data={"r": [1.0, np.nan]}), BOUGHT: backward})
    assert reverses("g.gf") == ({BUYS: BOUGHT, BOUGHT: BUYS} if is_declared else {BUYS: None, BOUGHT: None})


def test_copies_of_a_database_keep_its_declarations():
    database()
    gformat.convert("db.gf", "copy.gf", num_partitions=2, reorder="degree")
    gformat.convert("db.gf", "fewer.gf", drop_nodes=[3])
    gformat.extract("db.gf", "near.gf", around=2)
    gformat.split("copy.gf", "parts")
    gformat.fetch("parts", "joined.gf")
    gformat.update("db.gf", node_data={"time": [5, 6, 7]}, edge_data={"train": [True, False]}, relation=BOSS)
    for path in ("db.gf", "copy.gf", "fewer.gf", "near.gf", "parts", "joined.gf"):
        assert reverses(path) == {BOSS: REV_BOSS, REV_BOSS: BOSS}
        assert gformat.open(path)["staff"].time_attr == "time"
    assert gformat.open("db.gf")[REV_BOSS].edge_data["train"][:].tolist() == [True, False]


def test_an_update_ends_the_declarations_that_it_makes_untrue():
    database()
    gformat.update("db.gf", node_data={"time": np.ones((3, 2))}, edge_data={"y": [1, 2]}, relation=REV_BOSS)
    assert reverses("db.gf") == {BOSS: None, REV_BOSS: None}
    assert gformat.open("db.gf")["staff"].time_attr is None


def test_a_declared_reverse_grows_with_its_relation():
    gformat.write_hetero("g.gf", {BUYS: ([0, 1], [2, 3])}, undirected=True)
    Path("new.csv").write_text("src,dst\n1,0\n")
    section = '[[edges]]\nrelation = ["{}", "{}", "{}"]\nfiles = "new.csv"\n'
    Path("back.toml").write_text(section.format(*BOUGHT))
    Path("both.toml").write_text(section.format(*BOUGHT) + section.format(*BUYS))
    gformat.convert(["g.gf", "back.toml"], "back.gf")
    gformat.convert(["g.gf", "both.toml"], "both.gf")
    assert reverses("back.gf") == {BUYS: BOUGHT, BOUGHT: BUYS}
    assert gformat.open("back.gf")[BUYS].in_neighbors(1).tolist() == [0]
    assert reverses("both.gf") == {BUYS: None, BOUGHT: None}


def test_only_a_manifest_declares_the_time_of_edges():
    Path("e.csv").write_text("src,dst,time\n0,1,5\n")
    Path("more.csv").write_text("src,dst,time\n1,2,6\n")
    Path("g.toml").write_text('[[edges]]\nrelation = ["node", "edge", "node"]\nfiles = "e.csv"\ntime = "time"\n')
    gformat.convert("e.csv", "plain.gf")
    gformat.convert("g.toml", "g.gf", layout="both")
    gformat.convert(["g.gf", "more.csv"], "grown.gf")
    assert [gformat.open(f"{name}.gf")[EDGE].time_attr for name in ("plain", "g", "grown")] == [None, "time", "time"]
