import bz2
import csv
import gzip
import io
import lzma
import random

import numpy as np
import pytest
import zstandard

import gformat
from gformat._formats.text import rows
from tests.graphs import edge_list

EDGES = [(0, 1, 0.5), (2, 0, 1.25), (1, 2, 3.0), (3, 3, 10.0)]
CLEAN = "source,target,weight\n0,1,0.5\n2,0,1.25\n1,2,3\n3,3,10\n"
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "no header": CLEAN.split("\n", 1)[1],
    "no final newline": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n  \n"),
    "comments": "# made today\n" + CLEAN.replace("3\n", "3\n# more\n% and more\n"),
    "title row": "Trade between ports, 2024\n\n" + CLEAN,
    "Excel title and empty rows": "Trade,,\n,,\n" + CLEAN + ",,\n,,\n",
    "Excel separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "Excel in German": CLEAN.replace(",", ";").replace(".", ","),
    "Excel UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "upper case": CLEAN.upper(),
    "other order": "Weight,To,From\n0.5,1,0\n1.25,0,2\n3,2,1\n10,3,3\n",
    "pandas index": ",src,dst,weight\n0,0,1,0.5\n1,2,0,1.25\n2,1,2,3\n3,3,3,10\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in members": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "zstd": zstandard.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(read, style):
    content = SAVED_AS[style]
    assert edge_list(read(content if isinstance(content, bytes) else content.encode(), "edges.dat")) == EDGES


@pytest.mark.parametrize(
    ("text", "nodes", "edges"),
    [
        ("1 4294967297 / 4294967297 2147483648", 3, [(1, 4294967297), (4294967297, 2147483648)]),
        ("NA,null / nan,None / null,x", 5, [("NA", "null"), ("nan", "None"), ("null", "x")]),
        ("007,7 / 7,07", 3, [("007", "7"), ("7", "07")]),
        ("-5 3 / 3 -9223372036854775808", 3, [(-5, 3), (3, -(2**63))]),
        ("1 99999999999999999999", 2, [(1, 99999999999999999999)]),
        ("0 1 2.0 / 0 1 5.0 / 1 2 1.0", 3, [(0, 1, 2), (0, 1, 5), (1, 2, 1)]),
        ("src,dst / lib,src", 2, [("lib", "src")]),
        ("alice,bob / bob,carol", 3, [("alice", "bob"), ("bob", "carol")]),
        ('"a,b","c ""d""" / e,"f\ng"', 4, [("a,b", 'c "d"'), ("e", "f\ng")]),
        ("New York,Los Angeles / Los Angeles,Rome", 3, [("New York", "Los Angeles"), ("Los Angeles", "Rome")]),
    ],
)
def test_ids_come_back_as_written(read, text, nodes, edges):
    graph = read(text)
    assert (graph.num_nodes, edge_list(graph)) == (nodes, edges)


@pytest.mark.parametrize("between", ["", "\n"], ids=["regular", "an empty line"])
def test_text_ids_of_every_length_once_kernels_are_loaded(read, between):
    import numba  # noqa: F401 (a small file is otherwise left to Arrow)

    edges = [("é" + "a" * size, "b-\x0b" + "c" * (27 - size)) for size in range(27)]
    lines = [f"{src},{dst}\n" for src, dst in edges]
    assert edge_list(read("".join(["src,dst\n", *lines[:9], between, *lines[9:]]).encode())) == edges


@pytest.mark.parametrize(("encoding", "town"), [("cp1252", "Köln €"), ("cp1251", "Москва")])
@pytest.mark.parametrize("text", ["{};Rome\nRome;Ely\n", "from;to;{}\n1;2;3\n", '{{"src": "{}", "dst": "a"}}\n{{}}'])
def test_a_legacy_code_page_is_refused_until_it_is_named(read, encoding, town, text):
    with pytest.raises(gformat.InputError, match=r"line 1.*--encoding"):
        read(text.format(town).encode(encoding))
    assert edge_list(read(f"{town};Rome\nRome;Ely\n".encode(encoding), encoding=encoding))[0] == (town, "Rome")


def test_the_first_accent_far_into_the_file(read):
    text = "from,to\n" + "Paris,Rome\n" * 100_000 + "Köln,Rome\n"
    assert edge_list(read(text.encode()))[-1][0] == "Köln"
    with pytest.raises(gformat.InputError, match=r"line 100002.*--encoding"):
        read(text.encode("cp1252"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("repeats", [1, 20_000])
def test_the_wide_encodings_need_no_option(read, encoding, repeats):
    text = "from,to\n" + "東京,Москва 🙂\n" * repeats
    assert edge_list(read(text.encode(encoding))) == [("東京", "Москва 🙂")] * repeats


def test_a_text_id_far_into_the_file(read):
    graph = read(b"".join(b"%d,%d\n" % (i % 977, i % 31) for i in range(400_000)) + "é,5\n".encode(), ids="text")
    found = edge_list(graph)
    assert (graph.num_nodes, found[1234], found[-1]) == (978, ("257", "25"), ("é", "5"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b / c, / d,e", "line 2.*empty"),
        ("0 1 / 1 2 / 3 / 4 5", "line 3"),
        ("0 1 / 1 2 / 3 4 5 / 4 5", "line 3"),
        ("# c / src,dst,weight / 0,1,2 /  / 1,2,heavy", "line 5.*heavy"),
        ('0,1 / "2,3 / 4,5', "line 2.*quot"),
        ("0 / 1 / 2", "one field"),
        (b"\x00\x01\x02\xff" * 50, "neither text"),
        (gzip.compress(b"0 1\n" * 1000, mtime=0)[:-12], "cut off"),
        (zstandard.compress(b"0 1\n" * 1000)[:-3], "cut off"),
        (b"0 1\n" + b"7" * (9 << 20), "line 2"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_bad_input_is_named_and_leaves_no_file(read, tmp_path, text, message):
    with pytest.raises(gformat.InputError, match=message):
        read(text)
    assert [file.name for file in tmp_path.iterdir()] == ["edges.txt"]


def test_a_bad_line_is_numbered_across_pieces(read, monkeypatch):
    monkeypatch.setattr(rows, "PIECE_BYTES", 4096)
    with pytest.raises(gformat.InputError, match="line 70001"):
        read(b"10 20\n" * 70_000 + b"1 2 3 4\n" + b"10 20\n" * 100, threads=2)


def test_named_columns_times_and_kept_columns(read):
    text = "buyer,seller,amount,when,note / a,b,2.5,2024-01-02,x / b,c,4,2024-01-01,y"
    graph = read(text, src="buyer", dst="seller", weight="amount", time="when", keep_columns=["note"])
    assert edge_list(graph) == [("a", "b", 2.5), ("b", "c", 4)]
    edges = graph.edges()
    assert edges.edge_data["time"][0] > edges.edge_data["time"][1]
    assert [graph.edge_labels["note"][code] for code in edges.edge_data["note"]] == ["x", "y"]


def test_triples(read):
    text = "ann\tlikes\tbo / bo\tknows\tcy / cy\tlikes\tann"
    with pytest.raises(gformat.InputError, match="--relation"):
        read(text)
    graph = read(text, relation=1)
    assert {key[1]: graph[key].num_edges for key in graph.relations} == {"likes": 2, "knows": 1}


def test_a_bipartite_list_has_two_node_types(read):
    graph = read("0 0 / 0 1 / 1 2", bipartite=True)
    assert [graph[name].num_nodes for name in graph.node_types] == [2, 3]


def test_several_files_are_one_graph(save, path):
    gformat.convert([save("src,dst / a,b", "1.csv"), save("dst;src / a;c", "2.csv")], path)
    assert edge_list(path) == [("a", "b"), ("c", "a")]


def test_weights_are_rounded_as_python_rounds_them(read):
    rng = random.Random(0)
    texts = [
        f"{rng.uniform(-1, 1) * 10 ** rng.randint(-30, 30):.{rng.randint(0, 19)}{rng.choice('eg')}}"
        for _ in range(3000)
    ]
    graph = read(" / ".join(f"0 1 {text}" for text in texts), weight_dtype="float64")
    assert [edge[2] for edge in edge_list(graph)] == [float(text) for text in texts]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_csv_module_writes_reads_back(read, monkeypatch, seed):
    monkeypatch.setattr(rows, "PIECE_BYTES", 256)
    rng = random.Random(seed)
    names = ["n" + "".join(rng.choices('ab1,;|\t"\n #é', k=rng.randint(0, 5))) + "x" for _ in range(20)]
    edges = [(rng.choice(names), rng.choice(names), float(np.float32(rng.random()))) for _ in range(200)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=rng.choice(",;|\t"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writerows([("src", "dst", "weight"), *edges])
    assert edge_list(read(text.getvalue().encode(), quoting=True)) == edges


@pytest.mark.parametrize("form", ["%.18e", "%.1f", "%f", ["%d", "%.1f"]])
def test_ids_written_as_floats_are_integers(read, save, form):
    pairs, file = [(node, (node + 1) % 12) for node in range(12)], io.BytesIO()
    np.savetxt(file, pairs, form)
    g = read(file.getvalue(), node_data=save(" / ".join(["id,y", *(f"{n}.0,{n}" for n in range(12))]), "nodes.csv"))
    assert sorted(zip(*g.to_coo())) == pairs and g.node_data["y"][:].tolist() == list(range(12))


def test_ids_that_only_look_like_floats_stay_text(read):
    assert read("1.0 1.10 / 1.1 1.0").ids.to_original([0, 1, 2]).tolist() == ["1.0", "1.1", "1.10"]
    assert read("1.0 2.0 / 2.0 2.1 / 3.0 1.0").num_nodes == 4


def test_dates_with_slashes(read):
    assert read("from,to,date / 0,1,1970/01/02").edges().edge_data["time"].tolist() == [86_400_000_000]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("0.0 1.0 / " * 100_000 + "0.5 1.0", "edges.txt", "line 100001: an id .* whole"),
        ("0.0 9007199254740993.0", "edges.txt", "below 2"),
        ("target,weight,time / bob,1.5,2024-03-15", "edges.csv", "needs a source and a target"),
        ("3 3 1 / 1 2 5", "edges.mtx", "banner"),
    ],
    ids=["fraction", "rounded", "no source", "no banner"],
)
def test_what_would_be_misread_is_refused(read, text, name, cause):
    with pytest.raises(gformat.InputError, match=cause):
        read(text, name)


@pytest.mark.parametrize(
    ("first", "last", "edges"),
    [("Cited,Citing", "p1,p9", 21), ("root,p50", "p1,p9", 22)],
)
def test_words_over_ids_with_digits_are_a_header(read, first, last, edges):
    assert read(" / ".join([first, *(f"p{i},p{i + 1}" for i in range(20)), last])).num_edges == edges


@pytest.mark.parametrize(
    "header", ["id,friend_id,since", "user,item,start,end", "node1,node2,target", ",id,cited,year"]
)
def test_a_header_with_two_readings_is_refused(read, header):
    text = f"{header} / {','.join(map(str, range(header.count(',') + 1)))}"
    with pytest.raises(gformat.InputError, match="--src and --dst"):
        read(text)
    assert edge_list(read(text, src=0, dst=1)) == [(0, 1)]


@pytest.mark.parametrize(
    ("header", "edge"),
    [
        ("src,dst,target_id,source", (0, 1)),
        ("source,source_id,target_name,target_id", (1, 3)),
        ("id,user_id,item_id,stars", (1, 2)),
        ("message_id,thread_id,sender,receiver", (2, 3)),
        ("src_id,dst_id,source,to", (0, 1)),
        ("parent_id,child_id,start,end", (0, 1)),
        (",index,user,item", (2, 3)),
    ],
)
def test_the_likeliest_ends(read, header, edge):
    assert edge_list(read(f"{header} / 0,1,2,3")) == [edge]


def test_an_edge_list_as_networkx_writes_it(read):
    assert edge_list(read("a b {} / b c {}")) == [("a", "b"), ("b", "c")]
    graph = read("# by hand / 0 1 {'weight': np.float64(4.0), 'via': 'a, {b}'} / 1 2 {} / 2 0 {'weight': 5}")
    assert graph.to_arrow().sort_by("src")["via"].to_pylist() == ["a, {b}", None, None]
    assert edge_list(graph) == [(0, 1, 4), (1, 2, 1), (2, 0, 5)]
    with pytest.raises(gformat.InputError, match=r"line 2.*plain values"):
        read("0 1 {'weight': 4} / 1 2 {'weight': print(5)}")


def test_one_name_for_all_the_features(read):
    graph = read("user_id,item_id,timestamp,features / 0,1,36,0.5,0.5,0.5 / 1,2,77,0.5,0.5,0.5")
    assert edge_list(graph) == [(0, 1), (1, 2)] and graph.edges().edge_data["time"].tolist() == [36, 77]
    with pytest.raises(gformat.InputError, match="line 1: this header does not fit"):
        read("a,b / 0,1,2,3 / 1,2,3,4 / 2,3,4,5", header=True)


def test_an_input_is_not_lost_when_the_output_is_forgotten(save):
    first, last = save("0 1", "a.csv"), save("1 2", "b.csv")
    with pytest.raises(gformat.UsageError, match="another kind of file"):
        gformat.convert(first, last, force=True)
    assert last.read_text() == "1 2\n"
