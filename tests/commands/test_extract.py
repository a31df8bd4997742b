"""`extract`, against NetworkX."""

import networkx as nx
import numpy as np
import pytest

import gformat
from conformance.run import SUITE
from gformat._commands import incidence
from tests.graphs import CITES, WRITES, random_model, write_papers, write_people


@pytest.fixture
def extract(path, tmp_path):
    def extract(around, source=path, **options):
        output = tmp_path / "near.gf"
        gformat.extract(source, output, around, force=True, **options)
        gformat.validate(output)
        return gformat.open(output)

    return extract


def ids_of(node_type):
    return node_type.ids.to_original(np.arange(node_type.num_nodes)).tolist()


@pytest.mark.parametrize("direction", ["in", "out", "both"])
@pytest.mark.parametrize("options", [{"layout": "csc"}, {"layout": "csr", "row_order": "time", "compress": True}])
def test_the_nodes_within_reach_and_all_edges_among_them(path, extract, monkeypatch, direction, options):
    monkeypatch.setattr(incidence, "WINDOW", 50)
    model = random_model(num_nodes=300, num_edges=500)
    model.write(path, **options)
    whole = nx.DiGraph(zip(model.src.tolist(), model.dst.tolist()))
    walked = {"out": whole, "in": whole.reverse(), "both": whole.to_undirected()}[direction]
    seeds = model.dst[:2].tolist()
    for hops in (0, 2):
        nodes = sorted({node for seed in seeds for node in nx.ego_graph(walked, seed, hops)})
        near = extract(seeds, hops=hops, direction=direction)
        assert ids_of(near) == nodes
        assert np.array_equal(near.node_data["x"][:], model.x[nodes])
        edges = near.edges()
        assert sorted(edges.edge_ids) == model.edges_between(nodes, nodes)
        ends = {"src": near.ids.to_original(edges.src), "dst": near.ids.to_original(edges.dst)}
        model.check_edges(edges.edge_ids, weights=edges.weights, **ends, **edges.edge_data)
        assert near.layouts == (options["layout"],)


@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_a_limit_follows_the_first_edges_of_each_node(model, path, extract, monkeypatch, layout):
    monkeypatch.setattr(incidence, "WINDOW", 7)
    model.write(path, layout=layout)
    firsts = {node for seed in (1, 30) for node in sorted(model.src[model.dst == seed])[:3]}
    assert ids_of(extract([1, 30], direction="in", limit=3)) == sorted({1, 30, *firsts})


def test_codes_stay_but_the_labels_of_others_go(path, extract):
    _, nodes = write_people(path)
    near = extract("bo", hops=0)
    assert near["node"].to_arrow().to_pylist() == nodes.slice(1, 1).to_pylist()
    assert near.node_data["city"][:] == gformat.open(path).node_data["city"][[1]]
    assert b"Oslo" not in path.with_name("near.gf").read_bytes()


def test_enough_hops_give_the_whole_graph(path, extract):
    write_people(path, undirected=True)
    assert gformat.diff(path, extract(["di", "ann"], hops=10**9))["same"]


def test_several_node_types(path, extract):
    ends = write_papers(path)
    near = extract(3, node_type="author", direction="out")
    authors, papers = ends[WRITES]
    assert ids_of(near["author"]) == [3]
    assert ids_of(near["paper"]) == sorted(set(papers[authors == 3]))
    assert near[CITES].num_edges == np.isin(ends[CITES], ids_of(near["paper"])).all(axis=0).sum()
    assert extract(3, node_type="author", hops=0)["paper"].node_data["x"].shape == (0, 2)


@pytest.mark.parametrize("name", ["retired-text", "retired-decimal", "quantized-4"])
def test_the_values_are_those_of_the_file(extract, name):
    source = SUITE / f"valid/{name}.gf"
    first = gformat.open(source)["node"].to_arrow().slice(0, 1).to_pylist()
    np.testing.assert_equal(extract(first[0]["id"], source, hops=0)["node"].to_arrow().to_pylist(), first)


def test_an_unknown_id_writes_nothing(path, tmp_path):
    write_people(path)
    with pytest.raises(gformat.NotFoundError, match="'eve'"):
        gformat.extract(path, tmp_path / "near.gf", ["ann", "eve"])
    assert list(tmp_path.iterdir()) == [path]


def test_metadata_is_copied_on_request_and_the_build_record_never(path, tmp_path):
    gformat.convert([("a", "b"), ("c", "d")], path, metadata={"owner": "SECRET"}, merge="first")
    gformat.extract(path, tmp_path / "near.gf", around="a")
    assert b"SECRET" not in (tmp_path / "near.gf").read_bytes()
    assert not gformat.inspect(tmp_path / "near.gf")["build"]
    gformat.extract(path, tmp_path / "near.gf", around="a", metadata=True, force=True)
    assert dict(gformat.open(tmp_path / "near.gf").metadata) == {"owner": "SECRET"}


def test_relations_with_fewer_edges_than_there_are_nodes_to_follow(path, tmp_path):
    rng = np.random.default_rng(0)
    edges = {("node", f"r{number}", "node"): rng.integers(2000, size=(2, 60)) for number in range(4)}
    gformat.write_hetero(path, edges, num_nodes={"node": 2000}, indptr="sparse", num_partitions=3)
    gformat.extract(path, tmp_path / "near.gf", np.arange(700), direction="in")
    near = {*range(700), *(src for pairs in edges.values() for src, dst in pairs.T.tolist() if dst < 700)}
    with gformat.open(tmp_path / "near.gf") as graph:
        for key, pairs in edges.items():
            expected = [{"src": src, "dst": dst} for src, dst in pairs.T.tolist() if src in near and dst in near]
            assert graph[key].to_arrow().to_pylist() == expected
