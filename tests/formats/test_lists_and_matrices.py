"""JSON Lines, adjacency lists, dense matrices and MATLAB's files."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import gformat
from gformat._formats.read import json_lines
from tests.graphs import edge_list, edges_by_relation, labels_of

LISTS = "0 1 2 3\n1 2\n2 0 3\n3\n4\n"
LISTED = [(0, 1), (0, 2), (0, 3), (1, 2), (2, 0), (2, 3)]
MATRIX = np.array([[0, 1.5, 0], [0, 0, 2], [3, 0, 0]])
LABELLED = ",a,b,c\na,0,1.5,0\nb,0,0,2\nc,3,0,0\n"
ENTRIES = [(0, 1, 1.5), (1, 2, 2), (2, 0, 3)]


@pytest.mark.parametrize("options", [{}, {"format": "jsonl"}])
@pytest.mark.parametrize(
    "text",
    [
        '{"src": 0, "dst": 1}\n{"src": 1, "dst": 2}',
        '\ufeff\n{"Source":0,"Target":1}\r\n\r\n{"Target":2,"Source":1}\r\n',
    ],
)
def test_json_lines(read, text, options):
    assert edge_list(read(text.encode(), **options)) == [(0, 1), (1, 2)]


def test_json_lines_of_arrays_and_of_one_edge(read):
    assert edge_list(read("[0, 1] / [1, 2]")) == [(0, 1), (1, 2)]
    assert edge_list(read('{"src": 0, "dst": 1}')) == [(0, 1)]


def test_json_lines_as_python_writes_them(read):
    graph = read(
        '{"src": "NaN", "dst": "b", "weight": "1.5", "km": NaN} / {"src": "b", "dst": "c", "weight": "2", "km": 3}',
        keep_columns=True,
    )
    assert edge_list(graph) == [("NaN", "b", 1.5), ("b", "c", 2)]
    np.testing.assert_array_equal(graph.to_arrow()["km"], [np.nan, 3])


def test_json_lines_whose_later_blocks_differ(read, monkeypatch):
    monkeypatch.setattr(json_lines, "_SCHEMA_BYTES", 200)
    rows = [{"src": "2024-01-01", "dst": "b", "weight": 1, "time": "2024-01-05", "n": 1}] * 50
    rows += [{"src": "a", "dst": "b", "weight": 0.5, "time": "2024-01-06T10:00:00", "late": 1}]
    graph = read("\n".join(map(json.dumps, rows)), keep_columns=True)
    assert edge_list(graph)[-2:] == [("2024-01-01", "b", 1), ("a", "b", 0.5)]
    last = graph.to_arrow().to_pylist()[-1]
    assert (str(last["time"]), np.isnan(last["n"])) == ("2024-01-06 10:00:00", True)
    assert last["late"] == 1


@pytest.mark.parametrize(
    "late", ['"km": 3', '"km" : 3', '"at": {"x": 1, "km": 3}', '"none": 3', '"url": "a:b", "km": 3']
)
@pytest.mark.parametrize("early", ["", ', "at": {"x": 1}, "none": null'])
def test_late_keys_of_json_lines_are_kept(read, monkeypatch, early, late):
    monkeypatch.setattr(json_lines, "_SCHEMA_BYTES", 200)
    lines = [f'{{"src": 0, "dst": 1{early}}}'] * 300 + [f'{{"src": 1, "dst": 2, {late}}}']
    rows = read("\n".join(lines), keep_columns=True).to_arrow()
    name = {'"at"': "at.km", '"non': "none"}.get(late[:4], "km")
    np.testing.assert_array_equal(rows[name], [np.nan] * 300 + [3])


@pytest.fixture(params=[True, False], ids=["tokenizer", "arrow"])
def json_pieces(request, monkeypatch):
    monkeypatch.setattr(json_lines, "_SCHEMA_BYTES", 200)
    monkeypatch.setattr(json_lines, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(json_lines, "_PIECE_BYTES", 1000)
    monkeypatch.setattr(json_lines, "kernel_pays", lambda *_: request.param)


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize(
    "odd",
    [
        {"src": 1, "dst": 2, "a long key 7": 2.5e-7},
        {"dst": 1, "src": 2, "a long key 7": 3},
        {"src": 1, "dst": 2, "a long key 8": 3},
        {"src": 1, "dst": 2, "a long key 7": None},
        {"src": 1, "dst": 2, "a long key 7": -3, "late": 4},
        {"src": 1, "dst": 2},
    ],
    ids=["float", "order", "other key", "null", "more", "fewer"],
)
def test_json_lines_of_numbers_in_pieces(read, json_pieces, separators, odd):
    rows = [{"src": n % 7, "dst": n % 5, "a long key 7": n} for n in range(200)]
    rows[101:] = [odd] * 50 + rows[101:]
    found = read("\r\n".join(json.dumps(row, separators=separators) for row in rows).encode()).to_arrow()
    assert set(found.column_names) == {*rows[0], *odd}
    for name in found.column_names:
        np.testing.assert_array_equal(found[name], np.array([row.get(name) for row in rows], float))


@pytest.mark.parametrize(
    "line",
    ['{"src": 0}', '{"src": 0, "dst": 01}', '{"src": 0, "dst": 1', '{"src": 0, "dst": 1}}', '{"src": 0, "dst": }'],
)
def test_a_bad_line_in_a_later_piece_of_json_is_named(read, json_pieces, line):
    good = '{"src": 0, "dst": 1}\n'
    with pytest.raises(gformat.InputError, match="line 302"):
        read((good * 100 + "\n" + good * 200 + line + "\n" + good * 50).encode())


@pytest.mark.parametrize("odd", ["", "é😀", 'say "hi"', "a\\", "tab\t", '", "n": 1}', ", ", None])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_lines_of_texts_in_pieces(read, json_pieces, odd, ensure_ascii):
    rows = [{"src": f"a{n % 7}", "dst": f"b{n % 5}", "n": n, "note": f"x{n % 3}", "km": n / 4} for n in range(100)]
    for row in rows[50::9]:
        row["note"] = odd
    text = "\n".join(json.dumps(row, ensure_ascii=ensure_ascii) for row in rows)
    found = read(text.encode()).to_arrow().to_pylist()
    assert found == [row | {"note": row["note"] or None} for row in rows]


@pytest.mark.parametrize("text", [b'"a\xff"', b'"a\tb"', b'"a', b"7"])
def test_a_bad_text_in_a_later_piece_of_json_is_named(read, json_pieces, text):
    good = b'{"src": "a", "dst": "b"}\n'
    with pytest.raises(gformat.InputError, match="line 101"):
        read(good * 100 + good.replace(b'"b"', text) + good * 50)


@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_word_among_numbers_in_json_lines_is_blamed_on_its_line(read, line):
    rows = [{"src": 0, "dst": 1, "km": "n/a" if number == line else 2.5} for number in (1, 2, 3)]
    with pytest.raises(gformat.InputError, match=f"line {line}: 'km' is 'n/a'"):
        read("\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"src": 0, "dst"', "line 3"),
        ('{"src": 0}', "line 3.*has no value"),
        ('{"src": 0, "dst": "a"}', "line 3"),
        ('{"src": 0, "dst": 1, "x": ' + "[" * 5000 + "]" * 5000 + "}", "line 3.*limit of 1000"),
    ],
    ids=["cut", "gap", "other type", "deep"],
)
def test_bad_json_lines(read, line, message):
    with pytest.raises(gformat.InputError, match=message):
        read('{"src": 0, "dst": 1}\n\n' + line)


@pytest.mark.parametrize(
    "text",
    [
        LISTS,
        LISTS.replace(" ", "\t"),
        LISTS.replace(" ", ", "),
        LISTS.replace("\n", "\r\n"),
        LISTS.replace("\n", "\r"),
        "0,1,2.0,3.0\n1,2,,\n2,0,3.0,\n3,,,\n4,,,\n",
        "0: 1 2 3\n1: 2\n2: 0 3\n3:\n4:",
        "# written today\n" + LISTS.replace("1 2\n", "1 2 # a remark\n\n"),
        "Friends in 2024\n\n" + LISTS,
        'Node;Neighbours;;\n"0";"1";"2";"3"\n1;2;;\n2;0;3;\n3;;;\n4;;;\n;;;\n',
    ],
)
def test_an_adjacency_list_reads_the_same_however_it_was_saved(read, text):
    graph = read(text.encode(), format="adjlist")
    assert (graph.num_nodes, edge_list(graph)) == (5, LISTED)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_ids_in_quotes_may_hold_the_delimiter(read, delimiter):
    text = '"a, b"|c|"d ""e"""\r\nc|"a, b"\r\n'.replace("|", delimiter)
    graph = read(text.encode(), format="adjlist", delimiter=delimiter)
    assert edge_list(graph) == [("a, b", "c"), ("a, b", 'd "e"'), ("c", "a, b")]


def test_an_adjacency_list_with_a_hub_equals_networkx(tmp_path, path):
    expected = nx.relabel_nodes(nx.gnp_random_graph(60, 0.1, seed=1, directed=True), "n{}".format)
    expected.add_edges_from(("hub", f"leaf{number}") for number in range(40_000))
    nx.write_adjlist(expected, tmp_path / "graph.adjlist")
    gformat.convert(tmp_path / "graph.adjlist", path)
    assert edge_list(path) == list(expected.edges)
    assert gformat.open(path).num_nodes == len(expected)


@pytest.mark.parametrize(
    "text",
    [
        LABELLED,
        LABELLED.replace(",", "\t"),
        LABELLED.replace(",", ";").replace(".", ","),
        LABELLED.replace(",", " ").lstrip(),
        LABELLED.replace(",0", ","),
        "From/To" + LABELLED,
        "Trade in 2024,,,\n,,,\n" + LABELLED,
        "a,b,c\n0,1.5,0\n0,0,2\n3,0,0\n",
        ",c,a,b\na,0,0,1.5\nb,2,0,0\nc,0,3,0\n",
        ",A,B,C\na,0,1.5,0\nb,0,0,2\nc,3,0,0\n",
        "a,b,c,\n0,1.5,0,a\n0,0,2,b\n3,0,0,c\n",
        "c,,a,b\n0,a,0,1.5\n2,b,0,0\n0,c,3,0\n",
    ],
)
def test_a_labelled_matrix_reads_the_same_however_it_was_saved(read, text):
    assert edge_list(read(text.encode(), format="matrix")) == [("abc"[i], "abc"[j], w) for i, j, w in ENTRIES]


def test_matrices_as_numpy_and_pandas_save_them(tmp_path, path):
    np.savetxt(tmp_path / "plain", MATRIX)
    np.savetxt(tmp_path / "titled", MATRIX, "%g", ",", header="Roads of the town", comments="")
    np.save(tmp_path / "array.npy", MATRIX)
    pd.DataFrame(MATRIX).to_csv(tmp_path / "frame")
    for given in (*(tmp_path / name for name in ("plain", "titled", "array.npy", "frame")), MATRIX):
        gformat.convert(given, path, format="matrix", force=True)
        assert edge_list(path) == ENTRIES


def test_a_matrix_whose_header_encodes_its_accents_another_way(read):
    assert edge_list(read(",Zoe\u0308,b / Zo\xeb,0,2 / b,0,0", format="matrix")) == [("Zo\xeb", "b", 2)]


def test_what_is_no_entry_of_a_matrix_is_named(read):
    remarks = ",a,b,Remarks / a,0,2,seen / b,0,0,seen"
    for text, message in {
        remarks: "line 2.*--exclude-columns Remarks",
        ",a,b,c / a,0,about 2,0 / b,0,0,0 / c,0,0,0": "line 2.*'about 2'",
        ",a,b / a,0,2 / b,0,0 / Total,0,2": "line 4.*totals.*'Total'",
    }.items():
        with pytest.raises(gformat.InputError, match=message):
            read(text, format="matrix")
    assert edge_list(read(remarks, format="matrix", exclude_columns=["Remarks"])) == [("a", "b", 2)]


def test_a_matrix_that_is_not_square_needs_to_be_bipartite(read):
    for text in ("0,1,0 / 0,0,0", ",x,y,z / a,0,1,0 / b,0,0,0"):
        with pytest.raises(gformat.InputError, match="--bipartite"):
            read(text, format="matrix")
        graph = read(text, format="matrix", bipartite=True, weight="none")
        assert (graph["src"].num_nodes, graph["dst"].num_nodes) == (2, 3)
        assert edge_list(graph) in ([(0, 1)], [("a", "y")])


@pytest.mark.parametrize("matrix", [MATRIX, scipy.sparse.csc_matrix(MATRIX)], ids=["dense", "sparse"])
def test_matlab(tmp_path, path, matrix):
    group = scipy.sparse.csc_matrix([[1, 0], [0, 1], [1, 1]], dtype=float)
    scipy.io.savemat(tmp_path / "g.mat", {"network": matrix, "group": group, "label": [7, 8, 9], "about": "text"})
    gformat.convert(tmp_path / "g.mat", path)
    assert edge_list(path) in (ENTRIES, [ENTRIES[2], *ENTRIES[:2]])
    data = gformat.open(path).node_data
    assert {name: data[name][:].tolist() for name in data} == {"group": group.toarray().tolist(), "label": [7, 8, 9]}


def test_matlab_keeps_names_and_what_is_no_node_data(run):
    cells = np.array(["ann", "", "zoë"], object).reshape(3, 1)
    variables = {"A": MATRIX, "names": cells, "aux": {"more": {"town": ["Ely ", "Diss", "Eye "]}}, "about": "roads"}
    scipy.io.savemat("g.mat", variables | {"train": [0, 2], "phase": 1j})
    assert "--exclude-columns phase" in run("g.mat").messages
    result = run("g.mat --exclude-columns phase")
    data = result.graph.node_data
    assert (labels_of(data["names"]), labels_of(data["aux.more.town"])) == (
        ["ann", None, "zoë"],
        ["Ely", "Diss", "Eye"],
    )
    assert (result.graph.metadata["about"], result.graph.blobs["train"].tolist()) == ("roads", [[0, 2]])
    assert not result.warnings


def test_matlab_with_several_matrices_or_a_struct(run, tmp_path):
    scipy.io.savemat("two.mat", {"roads": MATRIX, "rails": MATRIX.T})
    assert "--variable" in run("two.mat").messages
    assert edge_list(run("two.mat --variable roads").graph) == ENTRIES
    scipy.io.savemat("suite.mat", {"Problem": {"A": MATRIX, "title": "roads"}}, do_compression=True)
    assert edge_list(run("suite.mat").graph) == ENTRIES
    (tmp_path / "cut.mat").write_bytes((tmp_path / "suite.mat").read_bytes()[:-20])
    assert "cut off or damaged" in run("cut.mat").messages


def test_a_matlab_file_that_crashes_scipy_is_an_error(tmp_path, path):
    scipy.io.savemat(tmp_path / "g.mat", {"A": MATRIX})
    data = bytearray((tmp_path / "g.mat").read_bytes())
    data[-MATRIX.nbytes - 8] = 255  # the type of the values
    (tmp_path / "g.mat").write_bytes(data)
    with pytest.raises(gformat.InputError, match="damaged"):
        gformat.convert(tmp_path / "g.mat", path)


def test_lists_and_matrices_keep_their_lone_nodes_in_a_manifest(read, save):
    save("ann bo / cy", "knows.adjlist")
    save(",tea,jam / ann,0,1 / dee,0,0", "likes.csv")
    graph = read(
        '[[edges]] / relation = ["person", "knows", "person"] / files = "knows.adjlist" / '
        '[[edges]] / relation = ["person", "likes", "food"] / files = "likes.csv" / format = "matrix"',
        "graph.toml",
    )
    assert edges_by_relation(graph) == {"knows": [("ann", "bo")], "likes": [("ann", "jam")]}
    assert (graph["person"].num_nodes, graph["food"].num_nodes) == (4, 2)
