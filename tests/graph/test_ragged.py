"""Reading texts, bytes and lists, from the conformance suite's files, which gformat's writer had no part in."""

import datetime
import pickle
import subprocess
import sys

import numpy as np
import pytest

import gformat
from conformance.run import SUITE
from tools.conformance.features import NOTES, SENTENCES
from tools.conformance.samples import PAIRS

EPOCH = datetime.datetime(1970, 1, 1)
DAY = datetime.timedelta(1)
COLUMNS = [
    ("ragged-text", "text", "text", SENTENCES),
    ("ragged-compressed", "text", "text", [text * 40 for text in SENTENCES]),
    ("ragged-empty", "text", "text", ["", "", "x", "", ""]),
    ("ragged-bytes", "picture", "bytes", [b"\xff\xd8", b"\0", b"", b"\x89PNG", b""]),
    ("ragged-lists", "tokens", "list", [[1, -2, 3], [], [2**53 + 1], [5, 5], []]),
    ("ragged-lists", "scores", "list", [[0.5], [1.5, -2], [], [], [0.25]]),
    ("ragged-lists", "flags", "list", [[True], [], [False, True], [], []]),
    ("ragged-lists", "points", "list", [[[1, 2]], [], [[3, 4], [5, 6]], [], [[7, 8]]]),
    ("ragged-lists", "genres", "list", [["action", "drama"], ["comedy"], [], [None, "action"], []]),
    ("ragged-lists", "visits", "list", [[EPOCH, EPOCH + DAY], [], [], [None], [EPOCH + 1_700_000_000 / 86400 * DAY]]),
]


def valid(name, **options):
    return gformat.open(SUITE / "valid" / f"{name}.gf", **options)


@pytest.mark.parametrize("access", ["auto", "read", "direct"])
@pytest.mark.parametrize(("file", "name", "kind", "rows"), COLUMNS, ids=[f"{f}-{n}" for f, n, _, _ in COLUMNS])
def test_every_way_of_indexing_gives_the_rows(file, name, kind, rows, access):
    data = valid(file, access=access).node_data[name]
    assert (data.kind, data.shape, data.dtype) == (kind, (5,), object)
    assert [data[node] for node in range(5)] == rows
    assert data[:].to_pylist() == np.asarray(data).tolist() == rows
    assert data[[4, 0, 2, 0]].to_pylist() == [rows[4], rows[0], rows[2], rows[0]]
    assert data[1:4].to_pylist() == data[np.array([False, True, True, True, False])].to_pylist() == rows[1:4]
    assert data[::-2].to_pylist() == rows[::-2]
    assert data[[]].to_pylist() == data[3:2].to_pylist() == []
    assert pickle.loads(pickle.dumps(data))[2] == rows[2]
    data[[1, 2]].validate(full=True)


def test_texts_compare_and_refuse_an_index_within_rows():
    data = valid("ragged-text").node_data["text"]
    assert (data == "end").tolist() == [False, False, False, False, True]
    with pytest.raises(gformat.UsageError, match="differ in length"):
        data[0, 1]
    with pytest.raises(gformat.OutOfRangeError):
        data[5]


def test_one_row_loads_neither_arrow_nor_numba():
    script = (
        "import sys, gformat\n"
        "for file, name in [('ragged-text', 'text'), ('ragged-lists', 'genres'), ('ragged-compressed', 'text')]:\n"
        "    assert gformat.open(f'{sys.argv[1]}/{file}.gf').node_data[name][0]\n"
        "assert not {'pyarrow', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, SUITE / "valid"], check=True)


def test_edges_have_their_texts_in_each_order():
    graph = valid("ragged-edges")
    assert graph.edge_data["note"].to_pylist() == NOTES
    edges = graph.edges()
    assert edges.edge_data["note"].to_pylist() == [NOTES[i] for i in edges.edge_ids]
    for partition in [*graph.csc, *graph.csr]:
        assert partition.edge_data["note"].to_pylist() == [NOTES[i] for i in partition.edge_ids]
    rows = [{"src": src, "dst": dst, "note": note or None} for (src, dst), note in zip(PAIRS, NOTES)]
    assert graph.to_arrow().to_pylist() == rows
    streamed = graph.to_arrow_reader(batch_size=2).read_all().to_pylist()
    assert streamed == [rows[i] for i in edges.edge_ids]
    assert sorted(note for *_, note in graph.to_networkx().edges(data="note")) == sorted(NOTES)


def test_a_table_of_nodes_has_lists_and_skips_the_retired():
    table = valid("ragged-lists")["node"].to_arrow()
    assert all(table[name].to_pylist() == rows for file, name, _, rows in COLUMNS if file == "ragged-lists")
    assert valid("ragged-retired")["node"].to_arrow()["name"].to_pylist() == ["a", "c", "d", "g"]


def test_what_is_not_stored_or_not_known_is_an_error():
    data = valid("ragged-part").node_data["text"]
    assert data[3] == SENTENCES[3]
    with pytest.raises(gformat.MissingPartitionError, match="side file"):
        data[[0]]
    with pytest.raises(gformat.FormatError, match="has the kind 200"):
        valid("ragged-unknown-kind").node_data["text"][3]


@pytest.mark.parametrize("name", ["I16-fall", "I16-negative", "I16-long", "I17-bytes", "I17-cut"])
@pytest.mark.parametrize("index", [slice(None), [0, 1, 2]])
def test_damaged_offsets_are_an_error(name, index):
    (data,) = gformat.open(SUITE / "invalid" / f"{name}.gf").node_data.values()
    with pytest.raises(gformat.FormatError, match=name[:3]):
        data[index]


def test_a_file_tells_its_reverses_times_and_build():
    graph = valid("declared-all")
    buys, knows, bought_by = graph.relations
    assert [graph[key].reverse for key in graph.relations] == [bought_by, knows, buys]
    assert [graph[key].time_attr for key in ("user", "item", buys, knows)] == ["joined", None, "when", None]
    summary = gformat.inspect(SUITE / "valid/declared-all.gf")
    assert summary["build"]["options"] == {"src": '"buyer"', "undirected": "true"}
    assert valid("example")[("node", "edge", "node")].reverse is None
