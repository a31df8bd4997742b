"""A file that only looks like something else keeps its reading. The message names an option, and that option works."""

import gzip
import random

import pytest

import gformat
from tests.graphs import edge_list, edges_by_relation

MATRIX = [(0, 1, 1), (1, 2, 1), (2, 0, 1), (2, 1, 1)]
PATH = [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("text", "as_read", "advice", "advised"),
    [
        ("0,1,0 / 0,0,1 / 1,1,0", [(0, 1, 0), (0, 0, 1), (1, 1, 0)], "--format matrix", MATRIX),
        ("4 3 / 0 1 / 1 2 / 2 3", [(4, 3), *PATH], "--skip-rows 1", PATH),
        ("# a path / 4 3 / 0 1 / 1 2 / 2 3", [(4, 3), *PATH], "--skip-rows 2", PATH),
        (
            "1700000000 1 2 / 1700000020 2 3",
            [(1700000000, 1, 2), (1700000020, 2, 3)],
            "--time 0",
            [(1, 2), (2, 3)],
        ),
        (
            "year,exporter,importer / 2020,DE,FR / 2020,FR,IT",
            [("2020", "DE"), ("2020", "FR")],
            "--src exporter --dst importer",
            [("DE", "FR"), ("FR", "IT")],
        ),
        (
            'src\tdst / "Big Al\tb / c\td / 12"\tf',
            [("Big Al\tb\nc\td\n12", "f")],
            "--no-quoting",
            [('"Big Al', "b"), ("c", "d"), ('12"', "f")],
        ),
        ('"10","9" / "9","2"', [(10, 9), (9, 2)], "--ids text", [("10", "9"), ("9", "2")]),
        ("Source,Target,Type / a,b,Undirected", [("a", "b")], "--undirected", [("a", "b"), ("b", "a")]),
        ("0,1,1e-60", [(0, 1, 0)], "--weight-dtype float64", [(0, 1, 1e-60)]),
        (
            "p edge 2 2 / e 1 2 / e 2 1",
            [(0, 1), (1, 0), (1, 0), (0, 1)],
            "--merge first",
            [(0, 1), (1, 0)],
        ),
        (
            "2 1 1 / 2 16777217 / 1 16777217",
            [(0, 1, 16777216), (1, 0, 16777216)],
            "--weight-dtype float64",
            [(0, 1, 16777217), (1, 0, 16777217)],
        ),
    ],
)
def test_a_doubtful_reading_stays_and_names_its_option(run, save, text, as_read, advice, advised):
    save(text, "edges.graph" if text.startswith("2 1 1") else "edges.txt")
    first = run("edges.*")
    assert edge_list(first.graph) == as_read
    assert advice in first.messages
    second = run(f"edges.* {advice}")
    assert edge_list(second.graph) == advised
    assert not [line for line in second.messages.splitlines() if "edges." in line and advice in line]


@pytest.mark.parametrize(
    ("text", "advice", "advised"),
    [
        (",a,b,c / a,0,1,0 / b,0,0,1 / c,1,1,0", "--format matrix", [("abc"[i], "abc"[j], 1) for i, j, _ in MATRIX]),
        ("0 1 2 3 / 1 2 / 2 0 3 / 3", "--format adjlist", [(0, 1), (0, 2), (0, 3), (1, 2), (2, 0), (2, 3)]),
        ("3 / 0 1 / 1 2 / 2 3", "--skip-rows 1", PATH),
        ("4 4 3 / 0 1 / 1 2 / 2 3", "--skip-rows 1", PATH),
        ("src,dst,weight / 0,1,high / 1,2,low", "--weight none", PATH[:2]),
        ('src,dst / "a,b / c,d', "--no-quoting", [('"a', "b"), ("c", "d")]),
        ("src,dst,date / 0,1,01/02/2024", "--time-format '%d/%m/%Y'", [(0, 1)]),
        ("src,dst,time / 0,1,soon", "--exclude-columns time", [(0, 1)]),
        ("% asym dynamic / 1 2 +1 10 / 1 2 -1 20", "--format text", [(1, 2, 1), (1, 2, -1)]),
        ("1.0 2.0 / " * 300 + "1.5 2.0", "--ids text", [("1.0", "2.0")] * 300 + [("1.5", "2.0")]),
    ],
)
def test_a_refusal_names_an_option_that_works(run, save, text, advice, advised):
    save(text)
    first = run("edges.txt")
    assert (first.status, first.graph) == (1, None)
    assert advice in first.messages.splitlines()[-1]
    assert edge_list(run(f"edges.txt {advice}").graph) == advised


@pytest.mark.parametrize(
    ("text", "warning"),
    [("1.23457E+11,5 / 7,5", "may have rounded"), ("zo\u00eb,a / zoe\u0308,b", "two encodings of its accents")],
)
def test_ids_that_were_respelled_draw_a_warning(run, save, text, warning):
    save(text)
    assert warning in run("edges.txt").warnings[0]


def test_a_code_fence_is_no_node(read):
    with pytest.raises(gformat.InputError, match="code fence"):
        read("``` / a b / ```", format="adjlist")


def test_an_id_that_swallows_lines_is_placed(run, save):
    save('src\tdst / "Big Al\tb / c\td / 12"\tf')
    assert "spans 3 lines, from line 2 on" in run("edges.txt").warnings[0]


@pytest.mark.parametrize("header", ["user_id,item_id,rating", "user_id:token,item_id:token,rating:float"])
def test_users_and_items_draw_a_warning(run, save, header):
    save(f"{header} / 1,1,5 / 1,2,3 / 2,1,4")
    first = run("edges.txt")
    assert list(first.graph.node_types) == ["node"]
    assert "--bipartite" in first.messages
    second = run("edges.txt --bipartite")
    assert list(second.graph.node_types) == ["src", "dst"]
    assert "--bipartite" not in second.messages


@pytest.mark.parametrize(("one", "other"), [("1", "2"), ("buys", "views")])
def test_types_in_the_first_column_draw_a_warning(run, save, one, other):
    save(f"{one} 10 11 / {one} 11 12 / {other} 10 12 / {other} 12 13")
    first = run("edges.txt")
    assert first.graph.edges().weights is not None
    assert "--relation 0" in first.messages
    expected = {one: [(10, 11), (11, 12)], other: [(10, 12), (12, 13)]}
    assert edges_by_relation(run("edges.txt --relation 0").graph) == expected


def test_triples_under_an_unknown_header(run, save):
    save("relation_type,drug,gene / binds,d1,g1 / blocks,d2,g1")
    message = run("edges.txt").messages
    assert "--header" in message
    assert "--relation 0" in message
    graph = run("edges.txt --header --relation 0").graph
    assert edges_by_relation(graph) == {"binds": [("d1", "g1")], "blocks": [("d2", "g1")]}


def test_gremlins_labels_can_split_the_edges(run, save):
    save("~id,~from,~to,~label / e1,a,b,knows / e2,b,c,likes")
    first = run("edges.txt")
    assert edge_list(first.graph) == [("a", "b"), ("b", "c")]
    assert "--relation '~label'" in first.messages
    expected = {"knows": [("a", "b")], "likes": [("b", "c")]}
    assert edges_by_relation(run("edges.txt --relation '~label'").graph) == expected


def test_a_rating_before_user_and_item_is_no_end(read):
    assert edge_list(read("rating,user,item / 5,a,x / 3,b,y")) == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize("header", ["", "src,dst,weight", "from,to,weight", "node1,node2,weight"])
@pytest.mark.parametrize("prefix", ["", "n"])
@pytest.mark.parametrize("ordered", [False, True])
def test_clean_files_draw_no_warning(run, save, header, prefix, ordered):
    chance = random.Random(1)
    for count in (5, 40, 1000):
        rows = [(chance.randrange(count), chance.randrange(count), chance.randrange(1, 6)) for _ in range(count)]
        rows = sorted(rows) if ordered else rows
        save("\n".join([header, *(f"{prefix}{a},{prefix}{b},{weight}" for a, b, weight in rows)]))
        result = run("edges.txt")
        assert (result.warnings, result.graph.num_edges) == ([], count)


def test_a_node_table_among_shards_is_refused_by_name(run, save):
    save("src,dst / 0,1 / 1,2", "data/follows.csv")
    save("id,age / 0,31 / 1,45 / 2,27", "data/ages.csv")
    first = run("data")
    assert first.graph is None
    assert "--node-data data/ages.csv" in first.messages
    graph = run("data --node-data data/ages.csv").graph
    assert edge_list(graph) == [(0, 1), (1, 2)]
    assert graph.node_data["age"][:].tolist() == [31, 45, 27]


def test_shards_that_all_start_with_a_key_are_edges(run, save):
    save("id,boss / 0,1 / 1,2", "data/0.csv")
    save("id,boss / 2,3", "data/1.csv")
    assert edge_list(run("data").graph) == PATH


def test_shards_are_matched_by_their_names(run, save):
    save("user,item / 0,5", "data/0.csv")
    save("item,user / 6,1", "data/1.csv")
    assert edge_list(run("data").graph) == [(0, 5), (1, 6)]


def test_shards_with_other_headers_point_to_a_manifest(run, save):
    save("user,item / 0,1", "data/0.csv")
    save("item,tag / 1,2", "data/1.csv")
    result = run("data")
    assert edge_list(result.graph) == [(0, 1), (1, 2)]
    (warning,) = [line for line in result.warnings if "manifest" in line]
    assert "['user', 'item']" in warning
    assert "['item', 'tag']" in warning


def test_like_shards_share_their_notes(run, save):
    for number in range(30):
        save(f"src,dst,colour / {number},{number + 1},red", f"data/{number}.csv")
    lines = [line for line in run("data").messages.splitlines() if "data/" in line]
    assert [line.split(": ")[1] for line in lines] == ["data/0.csv and 29 more"] * 2


def test_ogb_says_that_it_does_not_mirror(run, save):
    for name, text in {"edge": b"0,1\n", "num-node-list": b"2\n", "num-edge-list": b"1\n"}.items():
        save(gzip.compress(text), f"ogbl_ddi/raw/{name}.csv.gz")
    assert "--undirected" in run("ogbl_ddi").messages
    second = run("ogbl_ddi --undirected")
    assert edge_list(second.graph) == [(0, 1), (1, 0)]
    assert "--undirected" not in second.messages


def test_a_log_without_removals_is_read(read):
    assert edge_list(read("% asym dynamic / 1 2 +1 10 / 2 1 +1 20")) == [(1, 2, 1), (2, 1, 1)]
    with pytest.raises(gformat.UsageError, match="which edges are removed"):
        read("% asym dynamic / 1 2 +1 10 / 1 2 -1 20", weight="none")


def test_metis_counts_no_constraints_as_one(read):
    graph = read("2 1 10 0 / 5 2 / 6 1", "n.graph")
    assert edge_list(graph) == [(0, 1), (1, 0)]
    assert graph.node_data["weight"][:].tolist() == [5, 6]


def test_relations_whose_times_differ_in_unit(run, save):
    save("src,dst,time / 0,1,1700000000", "calls.csv")
    save("src,dst,time / 1,2,2023-11-14T22:13:20", "mails.csv")
    entries = [f'[[edges]] / relation = ["n", "{name}", "n"] / files = "{name}.csv"' for name in ("calls", "mails")]
    save(" / ".join(entries), "graph.toml")
    (warning,) = run("graph.toml").warnings
    assert "'calls' are plain numbers" in warning
    assert "'mails' are dates in us" in warning
