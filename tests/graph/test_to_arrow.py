"""`to_arrow`, against the tables that a file was made from."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import gformat
from conformance.run import SUITE
from gformat._graph.tables import arrow
from tests.graphs import CITES, WRITES, write_papers, write_people


@pytest.mark.parametrize("options", [{"num_partitions": 3}, {"layout": "csr", "compress": True}])
@pytest.mark.parametrize("id_room", [0, 1 << 20])
def test_the_input_comes_back(path, monkeypatch, options, id_room):
    monkeypatch.setattr(arrow, "_ID_ROOM", id_room)
    edges, nodes = write_people(path, **options)
    g = gformat.open(path)
    assert g.to_arrow().cast(edges.schema).equals(edges)
    assert g["node"].to_arrow().to_pylist() == nodes.to_pylist()
    assert g.to_arrow().schema.field("time").type == pa.timestamp("us")


def test_duckdb_polars_and_pandas_take_it(path):
    write_people(path)
    g = gformat.open(path)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.register("edges", g.to_arrow_reader(batch_size=1))
        database.register("nodes", g["node"].to_arrow())
        query = "select city, count(kind), sum(x[2]), max(year(time)) from edges join nodes on dst = id group by 1"
        assert sorted(database.sql(query).fetchall()) == [("Oslo", 1, 1, 2030), ("Rome", 2, 9, 2024)]
    assert pl.from_arrow(g["node"].to_arrow())["x"].to_numpy().shape == (4, 2)
    assert g.to_arrow().to_pandas()["time"].dt.year.tolist() == [2024, 1969, 2024, 2030]


def test_the_stream_has_the_same_rows_in_stored_order(graph, model):
    batches = list(graph.to_arrow_reader(["attr"], numbers=True, batch_size=64))
    assert [len(batch) for batch in batches] == [64] * 6 + [16]
    streamed = pa.Table.from_batches(batches)
    assert streamed.column_names == ["src", "dst", "edge_id", "weight", "attr"]
    assert streamed["edge_id"].to_pylist() == graph.edges().edge_ids.tolist()
    assert streamed.sort_by("edge_id").equals(graph.to_arrow(["attr"], numbers=True))
    assert graph.to_arrow()["attr"].to_pylist() == model.attr.tolist()
    nodes = graph["node"].to_arrow_reader(["y"], batch_size=7).read_all()
    assert nodes.to_pydict() == {"id": list(range(60)), "y": model.y.tolist()}


def test_several_relations(path, read):
    triples = read("ann\tlikes\tbo / bo\tknows\tcy / cy\tlikes\tann", relation=1).to_arrow()
    assert sorted(zip(*triples.select(["src", "relation", "dst"]).to_pydict().values())) == [
        ("ann", "likes", "bo"),
        ("bo", "knows", "cy"),
        ("cy", "likes", "ann"),
    ]
    ends = write_papers(path, force=True)
    g = gformat.open(path)
    assert np.array_equal(g[WRITES].to_arrow().columns, ends[WRITES])
    assert g[CITES].to_arrow_reader().schema.names == ["src", "dst", "year"]
    with pytest.raises(gformat.UsageError, match="pick one"):
        g.to_arrow()


def test_relations_with_other_columns_make_no_table(path):
    edges = {("n", "a", "n"): ([0], [1]), ("n", "b", "n"): gformat.Edges([0], [1], weights=[1.0])}
    gformat.write_hetero(path, edges)
    with pytest.raises(gformat.UsageError, match="different columns"):
        gformat.open(path).to_arrow()


def test_data_never_takes_the_name_of_another_column(path):
    data = {"src": [5], "data_src": [6], "id": [7]}
    gformat.write(path, [0], [0], edge_data=data, node_data=data)
    g = gformat.open(path)
    assert g.to_arrow().to_pylist() == [{"src": 0, "dst": 0, "data_data_src": 5, "data_src": 6, "id": 7}]
    assert g["node"].to_arrow().to_pylist() == [{"id": 0, "src": 5, "data_src": 6, "data_id": 7}]


@pytest.mark.parametrize("shape", [(2, 0), (2, 2, 3), (0, 4)])
def test_any_shape_and_no_rows(path, shape):
    x = np.arange(np.prod(shape), dtype=np.float16).reshape(shape)
    gformat.write(path, [], [], num_nodes=len(x), node_data={"x": x})
    g = gformat.open(path)
    assert g["node"].to_arrow()["x"].to_pylist() == x.tolist()
    assert g.to_arrow().to_pydict() == {"src": [], "dst": []}


def test_retired_nodes_have_no_row():
    table = gformat.open(SUITE / "valid/retired-text.gf")["node"].to_arrow([], numbers=True)
    assert table.to_pydict() == {"id": ["pear", "0", "fig", "!"], "node": [0, 2, 3, 6]}


def test_wrong_columns_are_refused(graph):
    with pytest.raises(gformat.NotFoundError, match=r"'z'.*'x', 'y'"):
        graph["node"].to_arrow(["z"])
    with pytest.raises(gformat.UsageError, match="list of names"):
        graph.to_arrow("attr")


def test_a_batch_of_one_edge_finds_it_behind_empty_rows(path):
    gformat.write(path, [0, 1], [2, 3])
    reader = gformat.open(path).to_arrow_reader(batch_size=1)
    assert reader.read_all().to_pydict() == {"src": [0, 1], "dst": [2, 3]}
