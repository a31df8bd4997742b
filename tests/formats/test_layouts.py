"""The folders of DGL, GraphBolt, GraphAr and HGB, laid out as their makers describe them, and DGL's graphs."""

import json
import struct
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
import yaml

import gformat
from tests.graphs import edge_list, edges_by_relation, labels_of


def counts(graph):
    return {name: graph[name].num_nodes for name in graph.node_types}


def data_of(nodes):
    return {name: column[:].tolist() for name, column in nodes.node_data.items()}


@pytest.mark.parametrize("location", ["d", "d/meta.yaml"])
def test_a_dgl_folder(run, save, location):
    save("dataset_name: d / edge_data: / - file_name: e.csv / node_data: / - file_name: n.csv", "d/meta.yaml")
    save('label,node_id,feat,f1,f2 / 1,2,"0.5, 1.5",1,2 / 0,0,"1.5, 2.0",3,4 / 1,1,"3.0, 4.0",5,6', "d/n.csv")
    save("dst_id,src_id,train_mask,rel / 0,1,True,3 / 1,1,False,4", "d/e.csv")
    result = run(f"{location} --keep-columns")
    graph = result.graph
    assert list(graph.relations) == [("node", "edge", "node")] and not result.warnings
    assert edge_list(graph) == [(1, 0), (1, 1)]
    feat = [[1.5, 2], [3, 4], [0.5, 1.5]]
    assert data_of(graph) == {"label": [0, 1, 1], "feat": feat, "f1": [3, 5, 1], "f2": [4, 6, 2]}
    rows = graph.to_arrow().to_pydict()
    assert (rows["train_mask"], rows["rel"]) == ([True, False], [3, 4])


def test_a_comma_in_a_dgl_cell_separates_the_numbers_of_a_vector(run, save):
    save("dataset_name: d / edge_data: / - file_name: e.csv / node_data: / - file_name: n.csv", "d/meta.yaml")
    save('node_id,pair,color,age / 0,"1,2","100,200,255",1.5 / 1,"3,4","255,128,100",2', "d/n.csv")
    save('src_id,dst_id,feat / 0,1,"0,1"', "d/e.csv")
    graph = run("d").graph
    assert data_of(graph) == {"pair": [[1, 2], [3, 4]], "color": [[100, 200, 255], [255, 128, 100]], "age": [1.5, 2]}
    assert graph.edge_data["feat"][:].tolist() == [[0, 1]]


def test_a_dgl_folder_with_types_and_its_own_fields(run, save):
    nodes = [{"file_name": "u.csv", "ntype": "user", "node_id_field": "no"}, {"file_name": "i.csv", "ntype": "item"}]
    edges = [{"file_name": "e.csv", "etype": ["user", "likes", "item"], "src_id_field": "who"}]
    save(yaml.dump({"dataset_name": "d", "separator": "|", "node_data": nodes, "edge_data": edges}), "d/meta.yaml")
    save("no|graph_id / 7|0 / 3|0", "d/u.csv")
    save("node_id / tea / jam / pie", "d/i.csv")
    save("graph_id|who|dst_id / 0|7|jam", "d/e.csv")
    graph = run("d --keep-columns").graph
    assert counts(graph) == {"user": 2, "item": 3} and edges_by_relation(graph) == {"likes": [(7, "jam")]}
    assert not graph["user"].node_data
    save("no|graph_id / 7|0 / 3|1", "d/u.csv")
    save("node_id|graph_id / jam|0 / jam|1 / tea|1", "d/i.csv")
    save("graph_id|label / 1|5 / 0|4", "d/g.csv")
    meta = {"separator": "|", "node_data": nodes, "edge_data": edges, "graph_data": {"file_name": "g.csv"}}
    save(yaml.dump(meta), "d/meta.yaml")
    first, second = run("d").graph.graphs
    assert (first["label"], first["item"]["num_nodes"], second["label"], second["item"]["num_nodes"]) == (4, 1, 5, 2)
    assert [each["user", "likes", "item"]["edge_index"].tolist() for each in (first, second)] == [[[0], [0]], [[], []]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dataset_name: d", "lacks 'node_data'"),
        ("node_data: [", "no valid description"),
        ("node_data: 3", "no valid description"),
        ("!!python/object/apply:os.getcwd []", "no valid description"),
        ("node_data: [{file_name: gone.csv}]", "gone.csv"),
    ],
)
def test_bad_descriptions(run, save, text, message):
    save(text, "d/meta.yaml")
    assert message in run("d").messages


def test_a_graphbolt_folder(run, save, tmp_path):
    def array(name, values, **more):
        file = f"{len(list(tmp_path.glob('d/*')))}.npy"
        np.save(tmp_path / "d" / file, values)
        return {"name": name, "format": "numpy", "path": file, **more}

    def items(owner, **arrays):
        return [{"type": owner, "data": [array(name, values) for name, values in arrays.items()]}]

    save("0,2 / 1,0", "d/writes.csv")
    writes, cites = "author:writes:paper", "paper:cites:paper"
    x = np.float16([[1, 2], [3, 4], [5, 6], [7, 8]])
    meta = {
        "graph": {
            "nodes": [{"type": "author", "num": 2}, {"type": "paper", "num": 4}],
            "edges": [{"type": writes, "format": "csv", "path": "writes.csv"}, array("", [[0, 0], [1, 2]], type=cites)],
        },
        "feature_data": [array("feat", x, domain="node", type="paper"), array("n", [5, 6], domain="edge", type=writes)],
        "tasks": [
            {
                "train_set": items("paper", seeds=[2, 0], labels=np.uint8([7, 200])),
                "validation_set": items("paper", seeds=[1], labels=np.uint8([3])),
                "test_set": items(cites, seeds=[[3, 0]]),
            }
        ],
    }
    save(yaml.dump(meta), "d/metadata.yaml")
    graph = run("d").graph
    assert counts(graph) == {"author": 2, "paper": 4}
    assert edges_by_relation(graph) == {"writes": [(0, 2), (1, 0)], "cites": [(0, 1), (0, 2)]}
    masks = {"train_mask": [1, 0, 1, 0], "val_mask": [0, 1, 0, 0]}
    assert data_of(graph["paper"]) == {"feat": x.tolist(), "y": [200, 3, 7, -1], **masks}
    assert graph["author", "writes", "paper"].edge_data["n"][:].tolist() == [5, 6]
    assert graph.blobs[f"test/{cites}/seeds"].tolist() == [[3, 0]]
    meta["feature_data"][0]["format"] = "torch"
    save(yaml.dump(meta), "d/metadata.yaml")
    assert "pickle" in run("d").messages


def write_graphar(save, kind, directed=True):
    """Three people in two chunks, of whom the second chunk has no edges, and a town without properties."""

    def chunk(name, **columns):
        write = {"csv": pa.csv.write_csv, "parquet": pq.write_table, "orc": pa.orc.write_table}[kind]
        write(pa.table(columns), save(b"", f"g/{name}"))

    def group(prefix, **types):
        properties = [{"name": name, "data_type": each, "is_primary": name == "id"} for name, each in types.items()]
        return {"file_type": kind, "properties": properties} | ({"prefix": prefix} if prefix else {})

    groups = [group("key/", id="int64"), group(None, zip="string", age="int32")]
    save(yaml.dump({"type": "person", "chunk_size": 2, "prefix": "v/", "property_groups": groups}), "g/p.yml")
    save(yaml.dump({"label": "town", "chunk_size": 2}), "g/t.yml")
    for number, rows in enumerate([slice(2), slice(2, 3)]):
        chunk(f"v/key/chunk{number}", id=[30, 10, 20][rows])
        chunk(f"v/zip_age/chunk{number}", zip=["1", "2", "x"][rows], age=np.int32([5, 6, 7])[rows])
    for name, target in (("knows", "person"), ("in", "town")):
        info = {"src_type": "person", "edge_type": name, "dst_type": target, "directed": directed, "chunk_size": 2}
        info |= {"src_chunk_size": 2, "adj_lists": [{"ordered": True, "aligned_by": "src", "file_type": kind}]}
        save(yaml.dump(info | {"property_groups": [group(None, weight="double")]}), f"g/{name}.yml")
        folder = f"person_{name}_{target}/ordered_by_source"
        for number, (src, dst, weight) in enumerate([([0, 0], [1, 2], [1.0, 2.0]), ([1], [2], [0.5])]):
            chunk(f"{folder}/adj_list/part0/chunk{number}", _graphArSrcIndex=src, _graphArDstIndex=dst)
            chunk(f"{folder}/weight/part0/chunk{number}", weight=weight)
        for part, count in enumerate([3, 0]):
            save(struct.pack("<q", count), f"g/{folder}/edge_count{part}")
    save(struct.pack("<q", 3), "g/v/vertex_count")
    save(struct.pack("<q", 4), "g/town/vertex_count")
    save("name: g / prefix: /gone/ / vertices: [p.yml, t.yml] / edges: [knows.yml, in.yml]", "g/g.graph.yml")


@pytest.mark.parametrize("kind", ["csv", "parquet", "orc"])
def test_graphar(run, save, kind):
    write_graphar(save, kind)
    result = run("g")
    graph = result.graph
    assert counts(graph) == {"person": 3, "town": 4} and not result.warnings
    assert edges_by_relation(graph) == {"knows": [(10, 20), (30, 10), (30, 20)], "in": [(10, 2), (30, 1), (30, 2)]}
    assert sorted(graph["person", "knows", "person"].edges().weights) == [0.5, 1, 2]
    assert labels_of(graph["person"].node_data["zip"]) == ["1", "2", "x"]
    np.testing.assert_array_equal(graph["person"].node_data["age"][:], np.int32([5, 6, 7]), strict=True)


def test_graphar_that_is_undirected_or_incomplete(run, save, tmp_path):
    write_graphar(save, "csv", directed=False)
    edges = edges_by_relation(run("g/g.graph.yml").graph)
    assert {name: len(each) for name, each in edges.items()} == {"knows": 6, "in": 3, "rev_in": 3}
    assert "name its .graph.yml" in run("'g/*/*/adj_list/*/*'").messages
    save("id / 30", "g/v/key/chunk0")
    assert "cut off" in run("g").messages
    (tmp_path / "g/v/key/chunk0").unlink()
    assert "missing" in run("g").messages


LINKS = {
    "0": {"start": "0", "end": "1", "meaning": "paper-author"},
    "1": {"start": "0", "end": "0", "meaning": "cites"},
}
TYPES = {"0": "paper", "1": "author"}


@pytest.mark.parametrize(
    "info",
    [
        json.dumps({"node.dat": {"node type": TYPES}, "link.dat": {"link type": LINKS}}),
        json.dumps({"node.dat": TYPES, "link.dat": LINKS}),
        "TYPE\tMEANING / 0\t\tpaper / 1\t\tauthor /  / "
        "LINK\tSTART\tEND\tMEANING / 0\t\t0\t1\tpaper-author / 1\t0\t0\tcites",
    ],
    ids=["of nodes", "of links", "text"],
)
def test_hgb(run, save, info):
    save(info, "h/info.dat")
    save('0\tOn "it\t0\t1,0.5 / 1\tB\t0\t0,2 / 2\tC\t0\t3,4 / 3\tAnn\t1 / 4\tBo\t1', "h/node.dat")
    save("0\t4\t0\t1.0 / 2\t0\t1\t2.5", "h/link.dat")
    save("2\tC\t0\t1", "h/label.dat")
    save("0\tA\t0\t0", "h/label.dat.test")
    result = run("h")
    graph = result.graph
    assert counts(graph) == {"paper": 3, "author": 2} and not result.warnings
    assert edges_by_relation(graph) == {"paper-author": [(0, 4)], "cites": [(2, 0)]}
    assert graph["paper", "cites", "paper"].edges().weights.tolist() == [2.5]
    papers = data_of(graph["paper"])
    assert labels_of(graph["paper"].node_data["name"]) == ['On "it', "B", "C"] and papers.pop("name")
    x = [[1, 0.5], [0, 2], [3, 4]]
    assert papers == {"x": x, "y": [0, -1, 1], "train_mask": [0, 0, 1], "test_mask": [1, 0, 0]}


def test_hgb_with_several_labels_and_links_to_test(run, save):
    save("0\ta\t0 / 1\tb\t0", "h/node.dat")
    save("0\t1\t0\t1", "h/link.dat")
    save("1\t0\t0\t1", "h/link.dat.test")
    save("1\tb\t0\t0,2", "h/label.dat")
    graph = run("h --keep-columns").graph
    assert graph.node_data["y"][:].tolist() == [[0, 0, 0], [1, 0, 1]]
    rows = graph.to_arrow().to_pydict()
    assert (rows["src"], rows["train_mask"], rows["test_mask"]) == ([0, 1], [True, False], [False, True])
    for line, message in (("0\t9\t0\t1", "the id 9 is not in node.dat"), ("0\t1", "the line does not have")):
        save(line, "h/link.dat")
        assert f"link.dat, line 1: {message}" in run("h").messages


class EdgeView(dict):
    def __call__(self, form, order, etype):
        src, dst = self[etype].endpoints
        return src[::-1], dst[::-1], np.arange(len(src))[::-1]


class DGLGraph:
    """The part of DGL's interface that is read. DGL itself needs an older torch than these tests have."""

    __module__ = "dgl.heterograph"
    batch_size = 1
    is_block = False

    def __init__(self, nodes, edges):
        self.ntypes, self.canonical_etypes = list(nodes), list(edges)
        self.nodes = {name: SimpleNamespace(count=count, data=data) for name, (count, data) in nodes.items()}
        self.edges = EdgeView({key: SimpleNamespace(endpoints=own[:2], data=own[2]) for key, own in edges.items()})

    def num_nodes(self, node_type):
        return self.nodes[node_type].count


def test_a_dgl_graph(path):
    data = {"weight": np.float32([[2], [3]]), "h": np.eye(2)}
    given = DGLGraph({"_N": (3, {"feat": np.eye(3)})}, {("_N", "_E", "_N"): (np.array([1, 0]), np.array([0, 1]), data)})
    gformat.convert(given, path)
    graph = gformat.open(path)
    assert list(graph.relations) == [("node", "edge", "node")] and edge_list(graph) == [(1, 0, 2), (0, 1, 3)]
    assert data_of(graph) == {"feat": np.eye(3).tolist()} and graph.to_arrow()["h"].to_pylist() == [[1, 0], [0, 1]]
    given.batch_size = 2
    with pytest.raises(gformat.InputError, match="batch of 2 graphs"):
        gformat.convert(given, path, force=True)


def test_a_dgl_graph_with_types(path):
    edges = {("user", "likes", "item"): (np.array([1]), np.array([2]), {})}
    gformat.convert(DGLGraph({"item": (4, {}), "tag": (1, {}), "user": (2, {"age": np.arange(2)})}, edges), path)
    graph = gformat.open(path)
    assert counts(graph) == {"item": 4, "tag": 1, "user": 2} and edges_by_relation(graph) == {"likes": [(1, 2)]}


@pytest.fixture
def field_files(corpus):
    if not (corpus.parent / "field-files").is_dir():
        pytest.skip("no folder field-files beside the corpus")
    return corpus.parent / "field-files"


def test_graphar_as_its_makers_wrote_it(field_files, path):
    gformat.convert(field_files / "modern_graph", path)
    graph = gformat.open(path)
    assert counts(graph) == {"person": 4, "software": 2}
    assert edges_by_relation(graph) == {"knows": [(1, 2), (1, 4)], "created": [(1, 3), (4, 3), (4, 5), (6, 3)]}
    assert labels_of(graph["person"].node_data["name"])[graph["person"].ids.from_original([1])[0]] == "marko"


def test_citeseer(field_files, path):
    sparse = pytest.importorskip("scipy.sparse")
    gformat.convert(field_files / "citeseer.npz", path)
    graph, given = gformat.open(path), np.load(field_files / "citeseer.npz")
    adjacency, features = (
        sparse.csr_array(
            tuple(given[f"{name}_{part}"] for part in ("data", "indices", "indptr")), given[f"{name}_shape"]
        )
        for name in ("adj", "attr")
    )
    assert [edge[:2] for edge in edge_list(graph)] == list(zip(*adjacency.nonzero()))
    assert np.array_equal(graph.node_data["attr"][:], features.toarray())
    assert labels_of(graph.node_data["node_names"]) == given["node_names"].tolist()
