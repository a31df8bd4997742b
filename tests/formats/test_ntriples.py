"""N-Triples."""

import gzip

import numpy as np
import pytest

import gformat
from tests.graphs import edges_by_relation, labels_of

XSD = "http://www.w3.org/2001/XMLSchema#"
TEXT = rf"""# people
<x:a> <x:knows> <x:b> .
<x:b> <x:name> "Dee Dee"@en .

_:n1	<x:likes>	<x:caf\u00E9>.  # a comment
<x:a> <x:name> "say \"hi\" . \\n\n\U0001F600"@en .
<x:a> <x:name> "Anna"@de .
<x:a> <x:p1> "+31"^^<{XSD}integer> .
<x:lone> <x:p2> "1.5E0"^^<{XSD}double> .
<x:b> <x:p2> "2"^^<{XSD}int> .
<x:a> <x:born> "1970-01-02"^^<{XSD}date> .
"""
EDGES = {"x:knows": [("x:a", "x:b")], "x:likes": [("_:n1", "x:café")]}


@pytest.mark.parametrize(
    "content",
    [TEXT.encode(), TEXT.replace("\n", "\r\n").encode("utf-8-sig"), gzip.compress(TEXT.encode())],
    ids=["plain", "windows", "gzip"],
)
def test_resources_are_nodes_and_literals_their_data(read, content, caplog):
    graph = read(content)
    assert edges_by_relation(graph) == EDGES and not caplog.text
    assert graph.ids.to_original(np.arange(5)).tolist() == ["_:n1", "x:a", "x:b", "x:café", "x:lone"]
    data = graph.node_data
    assert labels_of(data["x:name@en"]) == [None, 'say "hi" . \\n\n😀', "Dee Dee", None, None]
    assert labels_of(data["x:name@de"]) == [None, "Anna", None, None, None]
    np.testing.assert_array_equal(data["x:p1"][:], [np.nan, 31, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(data["x:p2"][:], [np.nan, np.nan, 2, np.nan, 1.5])
    assert data["x:born"][:].view(f"M8[{data['x:born'].time_unit}]")[1] == np.datetime64("1970-01-02")


def test_predicates_can_be_chosen(read):
    assert list(read(TEXT.encode(), columns=["x:p1"]).node_data) == ["x:p1"]
    assert not read(TEXT.encode(), keep_columns=False).node_data


def test_shards_without_literals(save, tmp_path, path):
    save("<x:a> <x:knows> <x:b> .", "kg/0.nt")
    save("_:n1 <x:likes> <x:café> .", "kg/1.nt")
    gformat.convert(tmp_path / "kg", path)
    assert edges_by_relation(gformat.open(path)) == EDGES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("<x:a> <x:p> <x:b", "line 2: this is no triple"),
        ("<x:a> <x:p> <x:b> <x:graph> .", "line 2: this is no triple"),
        ('"a" <x:p> <x:b> .', "line 2: this is no triple"),
        (r'<x:a> <x:p> "\q" .', "escape"),
        (r'<x:a> <x:p> "\uD800" .', "escape"),
    ],
)
def test_bad_triples(read, line, message):
    with pytest.raises(gformat.InputError, match=message):
        read(f"<x:a> <x:p> <x:b> . / {line}")


def test_several_values_are_a_list_and_a_long_one_is_text(read):
    story = "word " * 1000
    lines = ['<x:a> <x:nick> "B" .', '<x:b> <x:nick> "C" .', '<x:a> <x:nick> "A" .', f'<x:b> <x:story> "{story}" .']
    data = read(" / ".join(["<x:a> <x:knows> <x:b> .", *lines])).node_data
    assert data["x:nick"][:].to_pylist() == [["B", "A"], ["C"]] and data["x:story"][1] == story


def test_an_empty_file_is_refused(read):
    with pytest.raises(gformat.InputError, match="is empty"):
        read(b"", "empty.nt")
