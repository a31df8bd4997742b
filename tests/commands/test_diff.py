"""`diff`, against a count of Python tuples."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gformat
from gformat._commands.diff import matching
from gformat._tasks.workspace import Workspace
from tests.graphs import CITES, random_model, write_papers, write_people

KINDS = ("added", "removed", "changed")
NAMINGS = {"kept": None, "integer": lambda n: 10 - 3 * n, "text": lambda n: f"n{n}", "decimal": lambda n: n * 10**30}


@pytest.fixture
def other(tmp_path):
    return tmp_path / "other.gf"


def counts(entries):
    return {kind: sum(entry[kind] for entry in entries) for kind in KINDS}


def naive(first, second):
    """Of rows that are (key, value)."""
    only_first = Counter(key for key, _ in (Counter(first) - Counter(second)).elements())
    only_second = Counter(key for key, _ in (Counter(second) - Counter(first)).elements())
    return {"added": only_second - only_first, "removed": only_first - only_second, "changed": only_first & only_second}


@st.composite
def graphs(draw):
    """Small values, so that two graphs share many rows."""
    values = draw(st.lists(st.integers(0, 1), min_size=1, max_size=4))
    node = st.integers(0, len(values) - 1)
    edges = draw(st.lists(st.tuples(node, node, st.integers(0, 2)), max_size=20))
    return values, edges, draw(st.permutations(range(len(values)))), draw(st.sampled_from(["csc", "csr"]))


def write(path, graph, naming):
    """Gives the rows of the nodes and of the edges."""
    values, edges, order, layout = graph
    ids = list(map(naming, order)) if naming else None
    src, dst, weights = np.array(edges, np.int64).reshape(-1, 3).T
    options = {"layout": layout, "num_nodes": len(values), "force": True}
    gformat.write(path, src, dst, weights=weights, node_data={"v": values}, original_ids=ids, **options)
    ids = ids or range(len(values))
    return list(zip(ids, values)), [((ids[src], ids[dst]), weight) for src, dst, weight in edges]


@settings(max_examples=25)
@given(graphs(), graphs(), st.sampled_from(list(NAMINGS)), st.sampled_from([1, 3, 100]))
def test_any_two_graphs(path, other, monkeypatch, first, second, naming, window):
    monkeypatch.setattr(matching, "_MAX_WINDOW", window)
    first_nodes, first_edges = write(path, first, NAMINGS[naming])
    second_nodes, second_edges = write(other, second, NAMINGS[naming])
    found = gformat.diff(path, other, limit=100)
    expected = {"nodes": naive(first_nodes, second_nodes), "edges": naive(first_edges, second_edges)}
    for what, by_kind in expected.items():
        assert counts(found[what]) == {kind: keys.total() for kind, keys in by_kind.items()}
        for entry in found[what]:
            for kind, examples in entry["examples"].items():
                assert [tuple(each) if what == "edges" else each for each in examples] == sorted(by_kind[kind])
    assert found["same"] == (not any(keys for by_kind in expected.values() for keys in by_kind.values()))


def test_storage_and_numbering_do_not_count(path, other):
    write_people(path)
    write_people(other, num_partitions=3, layout="csr", compress=True, indptr="sparse", reorder="degree")
    assert gformat.diff(path, other) == {
        "same": True,
        "nodes": [],
        "edges": [],
        "notes": ["some node numbers of 'node' stand for other ids"],
    }
    assert gformat.diff(path, gformat.open(path))["notes"] == []


def test_graphs_that_outgrow_a_task(path, other, monkeypatch):
    model = random_model(num_nodes=1500, num_edges=2500)
    ids = np.array([f"n{number}" for number in range(1500)])
    model.write(path, original_ids=ids)
    model.attr[[5, 2000], 1] += 1
    model.x[77, 0] = np.nan
    model.write(other, original_ids=ids, reorder="degree", bounds=None)
    monkeypatch.setattr(Workspace, "rows_per_task", lambda self, row_bytes: 700)
    found = gformat.diff(path, other)
    (nodes,), (edges,) = found["nodes"], found["edges"]
    assert (nodes["examples"], nodes["columns"]["changed"]) == ({"added": [], "removed": [], "changed": ["n77"]}, ["x"])
    assert edges["examples"]["changed"] == sorted([ids[model.src[i]], ids[model.dst[i]]] for i in (5, 2000))
    assert edges["columns"]["changed"] == ["attr"]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (pa.array([5], pa.int8()), pa.array([5.0]), True),
        ([2**60], [float(2**60)], True),
        ([2**60 + 1], [2**60], False),
        (pa.array([2**64 - 1], pa.uint64()), [-1], False),
        ([np.nan], pa.array([-np.nan], pa.float32()), True),
        ([-0.0], [0.0], True),
        ([0.1], pa.array([0.1], pa.float32()), False),
        ([[1, 2]], [[2, 1]], False),
        ([[1]], [1], False),
        (pa.array([-1], pa.timestamp("s")), pa.array([-1000], pa.timestamp("ms")), True),
        (pa.array([1], pa.timestamp("s")), pa.array([1], pa.timestamp("ms")), False),
        (pa.array([1], pa.timestamp("s")), [1], False),
        (pa.array([None], pa.timestamp("s")), pa.array([None], pa.timestamp("ns")), True),
        (["a"], ["b"], False),
    ],
)
def test_values_count_and_their_dtypes_do_not(path, other, first, second, same):
    for file, values in ((path, first), (other, second)):
        gformat.convert(pa.table({"src": [0], "dst": [0]}), file, node_data=pa.table({"id": [0], "v": values}))
    assert gformat.diff(path, other)["same"] == same


def test_labels_are_compared_and_not_their_codes(path, other):
    gformat.write(path, [0], [0], node_data={"city": ["Rome"]})
    gformat.write(other, [0], [0], num_nodes=2, node_data={"city": ["Rome", "Oslo"]})
    assert counts(gformat.diff(path, other)["nodes"]) == {"added": 1, "removed": 0, "changed": 0}


def test_an_integer_id_equals_its_text(path, other):
    gformat.write(path, [0], [1])
    gformat.write(other, [2], [0], original_ids=["1", "new", "0"])
    found = gformat.diff(path, other)
    assert (found["nodes"][0]["examples"]["added"], found["edges"]) == (["new"], [])


def test_node_types_relations_and_columns_come_and_go(path, other):
    ends = write_papers(path)
    gformat.write_hetero(other, {CITES: gformat.Edges(*ends[CITES], weights=np.ones(200))}, num_nodes={"paper": 40})
    found = gformat.diff(path, other)
    authors, papers = found["nodes"]
    assert (authors["only_in"], authors["removed"], papers["columns"]["removed"]) == ("first", 30, ["x"])
    by_name = {entry["relation"][1]: entry for entry in found["edges"]}
    assert (by_name["writes"]["only_in"], by_name["writes"]["removed"]) == ("first", 150)
    assert by_name["cites"]["columns"] == {"added": ["weight"], "removed": ["year"], "changed": []}
    assert counts([by_name["cites"]]) == dict.fromkeys(KINDS, 0)


def test_damage_is_an_error_and_no_difference(model, path, other):
    data = bytearray(model.write(path).read_bytes())
    data[data.index(model.x[0].tobytes())] ^= 1
    other.write_bytes(data)
    with pytest.raises(gformat.FormatError, match="checksum"):
        gformat.diff(path, other)
