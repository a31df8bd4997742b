"""A file with two readings is refused. The message names an option, and that option works."""

import random
import re

import pytest

import gformat
from tests.graphs import edge_list, edges_by_relation

MATRIX = [(0, 1, 1), (1, 2, 1), (2, 0, 1), (2, 1, 1)]
TNTP = (
    "<NUMBER OF NODES> 2 / <NUMBER OF LINKS> 2 / <END OF METADATA> /  / "
    "~\tinit_node\tterm_node\tcapacity\t; / \t1\t2\t900\t; / \t2\t1\t800\t;"
)
PATH = [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("text", "advice", "advised"),
    [
        ("0,1,0 / 0,0,1 / 1,1,0", "--format matrix", MATRIX),
        ("0,1,0 / 0,0,1 / 1,1,0", "--format text", [(0, 1, 0), (0, 0, 1), (1, 1, 0)]),
        ("4 3 / 0 1 / 1 2 / 2 3", "--skip-rows 1", PATH),
        ("4 3 / 0 1 / 1 2 / 2 3", "--format text", [(4, 3), *PATH]),
        ("# a path / 4 3 / 0 1 / 1 2 / 2 3", "--skip-rows 2", PATH),
        ("0 1 2 3 / 1 0 2 3", "--format adjlist", [(0, 1), (0, 2), (0, 3), (1, 0), (1, 2), (1, 3)]),
        ("1700000000 1 2 / 1700000020 2 3", "--time 0", [(1, 2), (2, 3)]),
        (
            "year,exporter,importer / 2020,DE,FR / 2020,FR,IT",
            "--src exporter --dst importer",
            [("DE", "FR"), ("FR", "IT")],
        ),
        ('src\tdst / "Big Al\tb / c\td / 12"\tf', "--no-quoting", [('"Big Al', "b"), ("c", "d"), ('12"', "f")]),
        ('src\tdst / "Big Al\tb / c\td / 12"\tf', "--quoting", [("Big Al\tb\nc\td\n12", "f")]),
        ("ZZ,7,AAA,1,BBB,2 / YY,8,BBB,2,CCC,3", "--src 2 --dst 4", [("AAA", "BBB"), ("BBB", "CCC")]),
        ("tail,head,capacity / 1,2,900", "--src tail --dst head", [(1, 2)]),
        ("employee,manager / ann,bo / bo,cy", "--header", [("ann", "bo"), ("bo", "cy")]),
        ("alice,bob / carol,dave", "--no-header", [("alice", "bob"), ("carol", "dave")]),
        ("head,tail / tail,tip", "--no-header", [("head", "tail"), ("tail", "tip")]),
        ("0,1 / 105,106", "--header", [(105, 106)]),
        ("patient_id,doctor_id / 1,2 / 2,1", "--no-bipartite", [(1, 2), (2, 1)]),
        ("src,dst / 0,1 / 1,NA / NA,2", "--ids text", [("0", "1"), ("1", "NA"), ("NA", "2")]),
        ("1.23457E+15,5 / 7,5", "--ids text", [("1.23457E+15", "5"), ("7", "5")]),
        ("zo\u00eb,a / zoe\u0308,a", "--ids text", [("zo\u00eb", "a"), ("zoe\u0308", "a")]),
        ("0,1,2 / 1,2,NaN", "--weight none", PATH[:2]),
        ("Source,Target,Type / a,b,Undirected / b,c,Directed", "--directed", [("a", "b"), ("b", "c")]),
        ("src,dst,size / 0,1,100 250 / 1,2,300 400", "--decimal .", PATH[:2]),
        (TNTP, "--skip-rows 3", [(1, 2), (2, 1)]),
        (",a,b,c / a,0,1,0 / b,0,0,1 / c,1,1,0", "--format matrix", [("abc"[i], "abc"[j], 1) for i, j, _ in MATRIX]),
        ("0 1 2 3 / 1 2 / 2 0 3 / 3", "--format adjlist", [(0, 1), (0, 2), (0, 3), (1, 2), (2, 0), (2, 3)]),
        ("3 / 0 1 / 1 2 / 2 3", "--skip-rows 1", PATH),
        ("4 4 3 / 0 1 / 1 2 / 2 3", "--skip-rows 1", PATH),
        ("src,dst,weight / 0,1,high / 1,2,low", "--weight none", PATH[:2]),
        ('src,dst / "a,b / c,d', "--no-quoting", [('"a', "b"), ("c", "d")]),
        ("src,dst,date / 0,1,01/02/2024", "--time-format '%d/%m/%Y'", [(0, 1)]),
        ("src,dst,time / 0,1,soon", "--exclude-columns time", [(0, 1)]),
        ("% asym dynamic / 1 2 +1 10 / 1 2 -1 20", "--format text --weight 2 --time 3", [(1, 2, 1), (1, 2, -1)]),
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
    ("text", "message"),
    [
        ('src\tdst / "Big Al\tb / c\td / 12"\tf', "line 2: an id in quotes spans 3 lines"),
        ("0,1 / " * 300 + "1,N/A / 2,3", "line 301: the ids are integers, but for a few such as 'N/A'"),
        ("a,b / b,c / " * 150 + "c,1.23457E+15", "line 301: an id is '1.23457E"),
        ("src,dst,n / a,b,2 / b,c,3 / Total,,5", "line 4 .if it is a row of totals, delete it"),
        ("src,dst,n / 0,1,2 / 1,2,3 / Total,5", "line 4.*a row of totals"),
        ("src,dst,n / 0,1,2 / 1,2,3 / Total,2,5", "line 4 .if it is a row of totals"),
        ("src,dst / a,b / b,c\0", "line 3.*zero byte.*tr -d"),
        ("src,dst / a,bb\0 / b,cc / c,dd", "line 2.*zero byte.*tr -d"),  # as if it ended a line of UTF-16
        ("relation,kind,x_index,x_id,y_index,y_id / ppi,a,0,97,1,56", "--src and --dst"),
        ("ZZ,7,AAA,1,BBB,2 / YY,8,AAA,1,CCC,3", "starts `ZZ 7 AAA 1 BBB 2 / YY 8.*`gformat convert .*OUT.gf --src"),
        ("userId,Id / 1,2 / 2,1", "--bipartite.*--no-bipartite"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_its_cause(read, text, message):
    with pytest.raises(gformat.InputError, match=message):
        read(text)


def test_a_code_fence_is_no_node(read):
    with pytest.raises(gformat.InputError, match="code fence"):
        read("``` / a b / ```", format="adjlist")


def likeliest(result):
    """The arguments of the command that a refusal gives."""
    assert result.graph is None
    return re.search(r"`gformat convert (.*)`", result.messages)[1].replace("OUT.gf", "")


@pytest.mark.parametrize(("one", "other"), [("1", "2"), ("buys", "views")])
def test_types_in_the_first_column(run, save, one, other):
    save(f"{one} 10 11 / {one} 11 12 / {other} 10 12 / {other} 12 13")
    expected = {one: [(10, 11), (11, 12)], other: [(10, 12), (12, 13)]}
    assert edges_by_relation(run(likeliest(run("edges.txt"))).graph) == expected


@pytest.mark.parametrize("rest", ["", " 24 0"])
def test_types_in_the_second_column(run, save, rest):
    save(f"10 0 11{rest} / 11 1 12{rest} / 12 0 10{rest}")
    expected = {"0": [(10, 11), (12, 10)], "1": [(11, 12)]}
    assert edges_by_relation(run(likeliest(run("edges.txt"))).graph) == expected
    assert edges_by_relation(run("edges.txt --relation 1").graph) == expected


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("relations", [11, 237])
def test_a_long_list_of_numbered_triples(run, save, ordered, relations):
    chance = random.Random(0)
    rows = [
        (chance.randrange(2000), int(chance.random() ** 6 * relations), chance.randrange(2000)) for _ in range(40_000)
    ]
    save("\n".join("{} {} {}".format(*row) for row in (sorted(rows) if ordered else rows)[:1000]))
    assert "--relation 1" in likeliest(run("edges.txt"))


def test_triples_under_a_header(run, save):
    save("relation_type,drug,gene / binds,d1,g1 / blocks,d2,g1")
    graph = run("edges.txt").graph
    assert edges_by_relation(graph) == {"binds": [("d1", "g1")], "blocks": [("d2", "g1")]}


def test_gremlins_labels_are_relations(read):
    text = "~id,~from,~to,~label / e1,a,b,knows / e2,b,c,likes"
    assert edges_by_relation(read(text)) == {"knows": [("a", "b")], "likes": [("b", "c")]}
    assert edge_list(read(text, relation="none")) == [("a", "b"), ("b", "c")]


def test_two_known_kinds_are_the_endpoints_in_any_column(read):
    assert edge_list(read("note,rating,user,item / fine,5,a,x")) == [("a", "x")]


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


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("follower,followee / 0,1 / 0,2", "customer,sku / 1,2"),
        ("src,dst / ann,bo", "user,city / ann,Oslo"),
        ("0 1 / 0 2", "0 5 6 / 1 7 8"),
    ],
)
def test_a_file_with_other_columns_is_no_shard(run, save, first, second):
    save(first, "data/b.csv")
    save(second, "data/a.csv")
    result = run("data")
    assert result.graph is None
    assert "error: data/a.csv" in result.messages
    assert "--node-data" in result.messages and "manifest" in result.messages


def test_like_shards_share_their_notes(run, save):
    for number in range(30):
        save(f"src,dst,colour / {number},{number + 1},red", f"data/{number}.csv")
    lines = [line for line in run("data").messages.splitlines() if "data/" in line]
    assert [line.split(": ")[1] for line in lines] == ["data/0.csv"]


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
