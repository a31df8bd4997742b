"""SNAP, KONECT, Matrix Market, METIS and DIMACS."""

import io
import itertools
import random

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import gformat
from tests.graphs import edge_list

MTX = "%%MatrixMarket matrix coordinate "
SAMPLES = {
    "snap": "# Directed graph / # Nodes: 3 Edges: 3 / # FromNodeId\tToNodeId / 0\t1 / 1\t2 / 2\t0",
    "konect": "% asym positive / % 3 3 3 / 1 2 5 / 2 3 6 / 3 1 7",
    "mtx": MTX + "real symmetric / % note / 3 3 3 / 1 1 4 / 2 1 3 / 3 2 1.5",
    "metis": "% note / 3 2 011 / 7 2 5 / 8 1 5 3 6 / 9 2 6",
    "dimacs": "c note / p sp 3 2 / a 1 2 7 / a 2 3 8",
    "text": 'src,dst,weight / a,b,1.5 / "b",c,2 / c,a,3',
}


def dense(graph):
    return graph.to_scipy().toarray()


@pytest.mark.parametrize(
    ("field", "symmetry"),
    [
        *itertools.product(["real", "integer"], ["general", "symmetric", "skew-symmetric"]),
        *itertools.product(["pattern"], ["general", "symmetric"]),
    ],
)
def test_matrix_market_equals_scipy(read, field, symmetry):
    matrix = np.random.default_rng(0).integers(-9, 9, (7, 7)) * (np.random.default_rng(1).random((7, 7)) < 0.4)
    matrix = {"general": matrix, "symmetric": matrix + matrix.T, "skew-symmetric": matrix - matrix.T}[symmetry]
    text = io.BytesIO()
    scipy.io.mmwrite(text, scipy.sparse.coo_array(matrix), field=field, symmetry=symmetry)
    expected = scipy.io.mmread(io.BytesIO(text.getvalue())).toarray()
    np.testing.assert_array_equal(dense(read(text.getvalue())), expected)


def test_matrix_market_keeps_isolated_nodes_and_does_not_mirror_the_diagonal(read):
    assert read(MTX + "pattern general / 5 5 1 / 1 2").num_nodes == 5
    assert sorted(edge_list(read(MTX + "real symmetric / 2 2 2 / 1 1 4 / 2 1 3"))) == [(0, 0, 4), (0, 1, 3), (1, 0, 3)]


def test_a_rectangular_matrix_has_two_node_types(read):
    assert dense(read(MTX + "real general / 2 3 1 / 2 3 5")).tolist() == [[0, 0, 0], [0, 0, 5]]


@pytest.mark.parametrize(
    ("text", "edges", "node_data"),
    [
        ("4 2 / 2 / 1 3 / 2 / ", [(0, 1), (1, 0), (1, 2), (2, 1)], []),
        ("3 1 1 /  / 3 5 / 2 5", [(1, 2, 5), (2, 1, 5)], []),
        ("2 1 10 / 7 2 / 8 1", [(0, 1), (1, 0)], [[7, 8]]),
        ("2 1 011 2 / 7 1 2 4 / 8 3 1 4", [(0, 1, 4), (1, 0, 4)], [[[7, 1], [8, 3]]]),
        ("2 1 100 / 6 2 / 9 1", [(0, 1), (1, 0)], [[6, 9]]),
        ("2 1 111 / 6 7 2 4 / 9 8 1 4", [(0, 1, 4), (1, 0, 4)], [[6, 9], [7, 8]]),
    ],
)
def test_metis_fmt_codes(read, text, edges, node_data):
    graph = read(text, "g.graph")
    assert (graph.num_nodes, edge_list(graph)) == (int(text[0]), edges)
    assert sorted(data[:].tolist() for data in graph.node_data.values()) == node_data


def test_dimacs_snap_and_konect(read):
    assert edge_list(read(SAMPLES["dimacs"])) == [(0, 1, 7), (1, 2, 8)]
    assert edge_list(read(SAMPLES["snap"])) == [(0, 1), (1, 2), (2, 0)]
    assert edge_list(read(SAMPLES["konect"])) == [(1, 2, 5), (2, 3, 6), (3, 1, 7)]
    assert sorted(edge_list(read("% sym unweighted / 1 2 / 3 3"))) == [(1, 2), (2, 1), (3, 3)]
    graph = read("% bip unweighted / % 2 2 3 / 1 1 / 2 3")
    assert [graph[name].num_nodes for name in graph.node_types] == [2, 3]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m", MTX + "pattern general / 3 3 2 / 1 2 / 0 3", r"line 4.*\b0\b"),
        ("m", MTX + "pattern general / 3 3 2 / 1 2 / 4 3", r"line 4.*\b4\b"),
        ("m", MTX + "pattern general / 3 3 2 / 1 2", "declares 2 entries, but has 1"),
        ("m", MTX + "pattern general / 3 3 1 / 1 2 / 2 3", "declares 1 entr.*, but has 2"),
        ("m", MTX + "complex general / 3 3 1 / 1 2 1 1", "complex values"),
        ("m", MTX + "pattern skew-symmetric / 2 2 1 / 2 1", "cannot be skew-symmetric"),
        ("m", MTX + "pattern general / 99999999999999999 99999999999999999 1 / 1 2", "above the limit"),
        ("g.graph", "3 2 / 2 / 1 4 / 2", "line 3"),
        ("g.graph", "3 2 / 2 / 1 3", "declares 3 nodes, but has lines for 2"),
        ("g.gr", "p sp 3 2 / a 1 2 7", "declares 2 edges, but has 1"),
        ("g.gr", "p sp 3 1 / a 1 9 7", "line 2"),
        ("s", "# Nodes: 3 Edges: 30 / 0 1 / 1 2", "declares 30 edges, but has 2"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(read, path, name, text, message):
    with pytest.raises(gformat.InputError, match=message):
        read(text, name)
    assert not path.exists()


@pytest.mark.parametrize("kind", SAMPLES)
def test_mutated_text_gives_a_valid_file_or_an_input_error(read, kind):
    rng, outcomes = random.Random(kind), set()
    for _ in range(150):
        data = bytearray(SAMPLES[kind].replace(" / ", "\n").encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 2)] = rng.choices(b'0129-+.e \t\n\r,"%#ap\x00\xff', k=rng.randint(0, 3))
        try:
            read(bytes(data), format=rng.choice([kind, None]), threads=1)
            outcomes.add("read")
        except gformat.InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_a_mutated_matrix_that_is_accepted_equals_a_plain_reading(read):
    rng, accepted = random.Random(0), 0
    for _ in range(300):
        body = list("1 2 4.5\n12 1 -3\n3 20 1e2\n")
        at = rng.randrange(len(body))
        body[at : at + rng.randint(0, 1)] = rng.choices("0129-+.e \n", k=rng.randint(0, 2))
        try:
            graph = read(MTX + "real general / 30 30 3 / " + "".join(body), weight_dtype="float64", threads=1)
        except gformat.InputError:
            continue
        lines = [line.split() for line in "".join(body).splitlines() if line.strip()]
        assert edge_list(graph) == [(int(i) - 1, int(j) - 1, float(value)) for i, j, value in lines]
        accepted += 1
    assert accepted > 50


def test_a_large_regular_metis_file_is_not_taken_for_an_edge_list(read):
    count = 40_000
    text = " / ".join([f"{count} {count}", *(f"{(n - 1) % count + 1} {(n + 1) % count + 1}" for n in range(count))])
    with pytest.raises(gformat.InputError, match="--format metis"):
        read(text, "ring.graph")


def test_what_float32_cannot_hold_of_a_matrix(read):
    assert edge_list(read("%%MatrixMarket matrix array real general / 1 1 / 1e-60")) == [(0, 0, 1e-60)]
    graph = read("%%MatrixMarket matrix coordinate integer general / 1 1 1 / 1 1 16777217")
    assert edge_list(graph) == [(0, 0, 16777217)]
