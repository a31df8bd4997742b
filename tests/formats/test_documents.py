"""GraphML, GEXF, GML, Pajek and JSON, against what NetworkX wrote, and as other tools write them."""

import datetime
import gzip
import json

import networkx as nx
import numpy as np
import pytest

import gformat
from gformat._formats.documents import document
from tests.graphs import edge_list, edges_by_relation, labels_of
from tests.servers import serve

WRITERS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "pajek": nx.write_pajek,
    "json": lambda graph, file: file.write_text(json.dumps(nx.node_link_data(graph), indent=1)),
}
GRAPHML = '<graphml>{}<graph edgedefault="directed">{}</graph></graphml>'


def friends(kind):
    graph = kind()
    graph.add_nodes_from((name, {"town": name[::-1]}) for name in ("ann", "bo b", "zoë", "alone"))
    graph.add_weighted_edges_from(
        [("ann", "bo b", 0.5), ("zoë", "ann", 2.0), ("zoë", "zoë", 3.0), ("ann", "bo b", 4.0)]
    )
    return graph


def node_names(graph):
    if "label" in graph.node_data:
        return labels_of(graph.node_data["label"])
    return graph.ids.to_original(np.arange(graph.num_nodes)).tolist()


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.Graph, nx.MultiDiGraph])
@pytest.mark.parametrize("name", WRITERS)
def test_what_networkx_writes(tmp_path, path, name, kind):
    expected = friends(kind)
    WRITERS[name](expected, tmp_path / "graph")
    gformat.convert(tmp_path / "graph", path)
    graph = gformat.open(path)
    names = node_names(graph)
    edges = graph.edges()
    found = [(names[src], names[dst], weight) for src, dst, weight in zip(edges.src, edges.dst, edges.weights)]
    assert sorted(found) == sorted(expected.to_directed().edges(data="weight"))
    assert dict(zip(names, labels_of(graph.node_data["town"]))) == dict(expected.nodes(data="town"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_document_reads_the_same_however_it_was_saved(tmp_path, read, path, name):
    WRITERS[name](friends(nx.DiGraph), tmp_path / "graph")
    text = (tmp_path / "graph").read_text()
    expected = edge_list(read(text.encode()))
    saved = [text.encode("utf-8-sig"), text.encode("utf-16"), gzip.compress(text.encode()), f"\n\n{text}".encode()]
    saved += [text.replace("\n", ending).encode() for ending in ("\r\n", "\r")]
    for content in saved:
        assert edge_list(read(content)) == expected
    assert edge_list(read(f"a title\n{text}".encode(), skip_rows=1)) == expected


@pytest.mark.parametrize("name", ["graphml", "gexf", "gml", "json"])
def test_a_document_that_is_cut_off_is_refused(tmp_path, read, name):
    WRITERS[name](friends(nx.DiGraph), tmp_path / "graph")
    whole = (tmp_path / "graph").read_bytes().rstrip()
    for size in (len(whole) // 2, len(whole) - 1):
        with pytest.raises(gformat.InputError, match="cut off"):
            read(whole[:size])


def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch):
    monkeypatch.setattr(document, "MAX_BYTES", 1 << 20)
    with pytest.raises(gformat.InputError, match="limit of 1 MiB"):
        read(gzip.compress(b"[" + b"[0, 1], " * 200_000 + b"[0, 1]]"))


def test_graphml_defaults_types_and_mixed_directions(read):
    keys = """<key id="a" for="node" attr.name="age" attr.type="int"><default>7</default></key>
              <key id="o" for="node" attr.name="ok" attr.type="boolean"/>"""
    body = """<node id="x"><data key="a">3</data><data key="o">True</data></node>
              <node id="y"><data key="o">0</data><graph><node id="z"><data key="o">1</data></node></graph></node>
              <edge source="x" target="y" directed="false"/><edge source="z" target="x"/>"""
    graph = read(GRAPHML.format(keys, body))
    assert sorted(edge_list(graph)) == [("x", "y"), ("y", "x"), ("z", "x")]
    assert {name: data[:].tolist() for name, data in graph.node_data.items()} == {"age": [3, 7, 7], "ok": [1, 0, 1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRAPHML.format("", '<hyperedge><endpoint node="a"/></hyperedge>'), "hyperedges"),
        (GRAPHML.format("", '<node id="a"/><node id="a"/>'), "listed before"),
        (GRAPHML.format("", '<edge source="a"/>'), "without 'target'"),
        (GRAPHML.format("<graph/>", ""), "one <graph>"),
        (GRAPHML.format('<key id="k" attr.type="int"/>', '<node id="a"><data key="k">x</data></node>'), "type int"),
        (GRAPHML.format("", "<a>" * 200 + "</a>" * 200), "limit of 100"),
        ("graph [ " + "a [ " * 5000 + "] " * 5001, "nested too deeply"),
        ("[" * 100_000, "nests too deeply"),
        ('{"name": "a package", "version": 2}', "no edge list"),
        ('[{"src": 0, "dst": 1}, {"src": 1}]', "edge 2.*has no value"),
        ("*Vertices 2 / *Arcs / 1 3", "line 3.*from 1 to 2"),
        ("*Vertices 2 / *Matrix / 0 1", "cut off"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_documents(read, text, message):
    with pytest.raises(gformat.InputError, match=message):
        read(text)


def test_xml_expands_no_entity_and_fetches_nothing(read, tmp_path):
    (tmp_path / "secret").write_text("<!ENTITY e 'secret'>")
    body = GRAPHML.format("", '<node id="a"><data key="k">&e;</data></node>')
    with serve(tmp_path) as server:
        url = server.url("secret")
        for doctype in ('[<!ENTITY e "aaaa">]', f'[<!ENTITY e SYSTEM "{url}">]', f'SYSTEM "{url}"'):
            with pytest.raises(gformat.InputError, match="expands no entities"):
                read(f"<!DOCTYPE graphml {doctype}>{body}")
        assert read(f'<!DOCTYPE graphml SYSTEM "{url}">{body.replace("&e;", "&amp;")}').num_nodes == 1
        assert server.requests == []


def test_gexf_with_undeclared_values_and_default_weights(read):
    graph = read("""<gexf><graph defaultedgetype="directed">
        <nodes><node id="0.0"><attvalues><attvalue for="url" value="x"/></attvalues></node><node id="1.0"/></nodes>
        <edges><edge source="0.0" target="1.0"/><edge source="1.0" target="1.0" weight="2.5"/></edges>
        </graph></gexf>""")
    assert edge_list(graph) == [("0.0", "1.0", 1), ("1.0", "1.0", 2.5)]
    assert labels_of(graph.node_data["url"]) == ["x", None]


def test_gml_with_a_creator_parallel_edges_and_nested_lists(read):
    graph = read("""Creator "the graph [ maker" / graph / [ directed 1 / node [ id 1 at [ x 0.5 ] ] node [ id 2 ]
        edge [ source 1 target 2 ] edge [ source 1 target 2 ] ]""")
    assert edge_list(graph) == [(1, 2), (1, 2)]
    np.testing.assert_array_equal(graph.node_data["at.x"][:], [0.5, np.nan])


def test_pajek_sections(read):
    graph = read(
        '% made by hand / *VERTICES 4 / 1 "a b" / 2 "a b" / *Arcs / 1 2 2.5 / *Edges / 2 3 / *Arcslist / 4 1 2'
    )
    assert sorted(edge_list(graph)) == [(0, 1, 2.5), (1, 2, 1), (2, 1, 1), (3, 0, 1), (3, 1, 1)]
    assert labels_of(graph.node_data["label"]) == ["a b", "a b", None, None]
    assert edge_list(read("*Vertices 2 / *Matrix / 0 3 / 0 0")) == [(0, 1, 3)]
    several = read('*Vertices 2 / *Arcs :1 "likes" / 1 2 / *Arcs :2 "hates" / 2 1')
    assert edges_by_relation(several) == {"likes": [(0, 1)], "hates": [(1, 0)]}


@pytest.mark.parametrize(
    "value",
    [
        [[0, 1], [1, 2]],
        [{"from": 0, "to": 1}, {"to": 2, "from": 1}],
        {"edges": [[0, 1], [1, 2]]},
        {"src": [0, 1], "dst": [1, 2]},
        {"src": {"0": 0, "1": 1}, "dst": {"0": 1, "1": 2}},
        {"0": [1], "1": [2], "2": []},
        {"nodes": [{"name": n} for n in "abc"], "links": [{"source": 0, "target": 1}, {"source": 1, "target": 2}]},
        {"nodes": [2, 1, 0], "edges": [[0, 1], [1, 2]]},
        {"elements": {"edges": [{"data": {"source": 0, "target": 1}}, {"data": {"source": 1, "target": 2}}]}},
    ],
)
def test_shapes_of_json(read, value):
    for indent in (None, 2):
        assert edge_list(read(json.dumps(value, indent=indent))) == [(0, 1), (1, 2)]


def test_node_link_ends_that_are_names(read):
    value = {"nodes": [{"name": "b", "n": 1}, {"name": "a", "n": 2}], "links": [{"source": "a", "target": "b"}]}
    graph = read(json.dumps(value))
    assert edge_list(graph) == [("a", "b")]
    assert graph.node_data["n"][:].tolist() == [2, 1]


def test_node_data_in_json(read, save):
    by_id = save('{"1": [0.5, 1], "0": [2, 3]}', "x.json")
    listed = save('[{"id": 1, "age": 45}, {"id": 0, "age": 31}]', "ages.json")
    lines = save('{"id": 0, "at": {"x": 1}} / {"id": 1, "at": {"x": 2}}', "places.jsonl")
    data = read("0 1", node_data=[by_id, listed, lines]).node_data
    assert {name: data[name][:].tolist() for name in data} == {"x": [[2, 3], [0.5, 1]], "age": [31, 45], "at.x": [1, 2]}


def test_gml_as_igraph_writes_it(read):
    graph = read("""graph [ directed 1 name "a &amp; b"  # a comment
        node [ id 0 score NaN ] node [ id 1 score -Inf ]
        edge [ source 1 target 0 weight 1e-05 key 7 ] edge [ source 0 target 1 weight 2E+3 key 7 ] ]""")
    assert edge_list(graph) == [(1, 0, 1e-05), (0, 1, 2000)]
    assert graph.to_arrow()["key"].to_pylist() == [7, 7] and graph.metadata["name"] == "a & b"
    np.testing.assert_array_equal(graph.node_data["score"][:], [np.nan, -np.inf])


@pytest.mark.filterwarnings("ignore:Edge attribute km")
@pytest.mark.parametrize("name", [*WRITERS, "the object"])
def test_attributes_that_some_lack(tmp_path, path, name, caplog):
    given = nx.DiGraph([("a", "b", {"weight": 2.5, "km": 7}), ("b", "c", {})])
    given.add_node("a", town="Ely")
    if name in WRITERS:
        WRITERS[name](given, tmp_path / "graph")
    gformat.convert(tmp_path / "graph" if name in WRITERS else given, path)
    graph = gformat.open(path)
    assert graph.to_arrow()["weight"].to_pylist() == [2.5, 1] and not caplog.text
    assert labels_of(graph.node_data["town"]) == ["Ely", None, None]
    if name != "pajek":  # NetworkX writes only text there
        np.testing.assert_array_equal(graph.to_arrow()["km"], [7, np.nan])


def test_networkx_values_keep_their_types(path):
    given = nx.DiGraph([(0, 1, {"date": datetime.datetime(2024, 1, 2)}), (1, 2, {})])
    given.add_node(0, x=np.float32([[1, 2], [3, 4]]), pos=(0.5, 1), f1=np.int8(3), f2=1, ok=True, odd=[1, "a"])
    given.add_node(1, pos=(2, 3), f1=np.int8(4), f2=2, ok=False, odd="b")
    given.add_node(2, x=np.zeros((2, 2), np.float32), pos=(4, 5), f1=np.int8(5), f2=3)
    gformat.convert(given, path)
    graph = gformat.open(path)
    data = graph.node_data
    expected = np.float32([[[1, 2], [3, 4]], np.full((2, 2), np.nan), np.zeros((2, 2))])
    np.testing.assert_array_equal(data["x"][:], expected, strict=True)
    np.testing.assert_array_equal(data["f1"][:], np.int8([3, 4, 5]), strict=True)
    assert data["pos"][:].tolist() == [[0.5, 1], [2, 3], [4, 5]]
    assert (labels_of(data["ok"]), labels_of(data["odd"])) == (["true", "false", None], ['[1, "a"]', "b", None])
    assert graph.to_arrow()["date"].to_pylist() == [datetime.datetime(2024, 1, 2), None]


def test_an_attribute_that_cannot_be_stored_is_refused(path):
    given = nx.DiGraph([(0, 1, {"shape": object()})])
    with pytest.raises(gformat.InputError, match="--exclude-columns shape"):
        gformat.convert(given, path)
    gformat.convert(given, path, exclude_columns=["shape"])
    assert edge_list(path) == [(0, 1)]


GEXF = """<gexf version="1.3"><graph defaultedgetype="directed" mode="dynamic">
    <attributes class="node"><attribute id="0" title="size" type="integer"/></attributes>
    <nodes>{}</nodes><edges>{}</edges></graph></gexf>"""


def test_gexf_with_one_time_each(read):
    nodes = '<node id="a" timestamps="&lt;[2001.0]&gt;"><viz:position x="1.5" y="2"/></node><node id="b"/>'
    edges = '<edge source="a" target="b" timestamps="&lt;[2003]&gt;"/><edge source="b" target="a" timestamp="2004"/>'
    graph = read(GEXF.format(nodes, edges))
    assert graph.to_arrow()["time"].to_pylist() == [2003, 2004]
    np.testing.assert_array_equal(graph.node_data["timestamp"][:], [2001, np.nan])
    np.testing.assert_array_equal(graph.node_data["viz.position.x"][:], [1.5, np.nan])


@pytest.mark.parametrize("section", ["*Arcs / 1 3 / 1 5 4 / 2 4", "*Matrix / 1 0 4 / 0 1 0"])
def test_pajek_with_two_modes(read, section):
    graph = read(f'*Vertices 5 2 / 1 "ann" / 2 "bo" / 3 "tea" / 4 "jam" / 5 "pie" / {section}')
    assert edge_list(graph) == [(0, 0, 1), (0, 2, 4), (1, 1, 1)]
    assert [labels_of(graph[name].node_data["label"]) for name in ("src", "dst")] == [
        ["ann", "bo"],
        ["tea", "jam", "pie"],
    ]


def test_pajek_edges_between_two_modes_go_both_ways(read):
    graph = read("*Vertices 5 2 / *Edges / 1 3 / 5 2")
    assert (graph["src"].num_nodes, graph["dst"].num_nodes) == (2, 3)
    assert edges_by_relation(graph) == {"edge": [(0, 0), (1, 2)], "rev_edge": [(0, 0), (2, 1)]}
    with pytest.raises(gformat.InputError, match=r"two modes, but links 1 and 2.*--no-bipartite"):
        read("*Vertices 5 2 / *Arcs / 1 2")
    assert edge_list(read("*Vertices 5 2 / *Arcs / 1 2", bipartite=False)) == [(0, 1)]
    assert edge_list(read("*Vertices 5 2 / *Edges / 1 3", directed=True)) == [(0, 0)]


def test_pajek_partitions_vectors_and_times(read):
    text = """*Network n / *Vertices 3 / 1 "a" [1-4] / 2 "[1]" [2-*] / 3 "c" [3] / *Arcs / 1 2 [2-3] / 2 3 5 [3] c Red
        *Partition team.clu / *Vertices 3 / 7 / 7 / 9 / *Vector height / *Vertices 3 / 1.5 / 2 / 2.5
        *Cluster top / 2"""
    graph = read(text)
    assert labels_of(graph.node_data["label"]) == ["a", "[1]", "c"]
    assert {name: column[:].tolist() for name, column in graph.node_data.items() if name != "label"} == {
        "start": [1, 2, 3],
        "end": [4, np.inf, 3],
        "team": [7, 7, 9],
        "height": [1.5, 2, 2.5],
        "top": [False, True, False],
    }
    rows = graph.to_arrow().to_pydict()
    assert [rows[name] for name in ("weight", "start", "end", "c")] == [[1, 5], [2, 3], [3, 3], [None, "Red"]]
    with pytest.raises(gformat.InputError, match="partition has 2 values for 3"):
        read(text.replace("7 / 9", "9"))


def test_what_lies_beside_the_data_is_kept(read, path):
    nodes = [{"data": {"id": 0}, "position": {"x": 1.5}}, {"data": {"id": 1}, "position": {"x": 2.5}}]
    graph = read(json.dumps({"elements": {"nodes": nodes, "edges": [{"data": {"source": 0, "target": 1}}]}}))
    assert graph.node_data["position.x"][:].tolist() == [1.5, 2.5]
    given = nx.DiGraph([(0, 1)], name="toy", classes=[1, 2])
    assert dict(read(json.dumps(nx.node_link_data(given))).metadata) == {"name": "toy", "classes": "[1, 2]"}
    gformat.convert(given, path, force=True)
    assert dict(gformat.open(path).metadata) == {"name": "toy", "classes": "[1, 2]"}


@pytest.mark.parametrize("name", ["json", "gml", "the object"])
def test_lists_and_long_texts_are_kept(tmp_path, path, name):
    given = nx.DiGraph([(0, 1, {"years": [2001, 2002]}), (1, 0, {"years": [2003]})])
    given.add_node(0, tags=["a", "b"], story="word " * 1000, parts=[{"n": 1}, {"n": 2}])
    given.add_node(1, tags=["c"])
    if name in WRITERS:
        WRITERS[name](given, tmp_path / "graph")
    gformat.convert(tmp_path / "graph" if name in WRITERS else given, path)
    graph = gformat.open(path)
    assert graph.to_arrow()["years"].to_pylist() == [[2001, 2002], [2003]]
    assert graph.node_data["tags"][:].to_pylist() == [["a", "b"], ["c"]]
    assert graph.node_data["story"][0] == "word " * 1000
    assert json.loads(labels_of(graph.node_data["parts"])[0]) == [{"n": 1}, {"n": 2}]


def test_gexf_with_several_times_and_a_value_that_changes(read):
    nodes = """<node id="a"><spells><spell start="1" end="2"/><spell start="4" end="6"/></spells><attvalues>
        <attvalue for="0" value="7" timestamp="1"/><attvalue for="0" value="9" timestamp="5"/></attvalues></node>
        <node id="b" intervals="&lt;[3, 8]&gt;">
        <attvalues><attvalue for="0" value="2" timestamp="3"/></attvalues></node>"""
    edges = '<edge source="a" target="b" timestamps="&lt;[4, 5]&gt;"/><edge source="b" target="a" timestamp="6"/>'
    graph = read(GEXF.format(nodes, edges))
    assert graph.to_arrow()["timestamp"].to_pylist() == [[4, 5], [6]]
    assert graph.node_data["size"][:].tolist() == [9, 2]
    assert {name: column[:].to_pylist() for name, column in graph.node_data.items() if name != "size"} == {
        "start": [[1, 4], [3]],
        "end": [[2, 6], [8]],
        "size.values": [[7, 9], [2]],
        "size.timestamp": [[1, 5], [3]],
    }


@pytest.mark.parametrize("name", ["graphml", "the object"])
def test_attributes_can_be_left_out(tmp_path, path, name):
    given = friends(nx.DiGraph)
    given.edges["ann", "bo b"]["km"] = 3
    nx.write_graphml(given, tmp_path / "graph")
    gformat.convert(tmp_path / "graph" if name in WRITERS else given, path, keep_columns=False)
    graph = gformat.open(path)
    assert (graph.num_nodes, list(graph.node_data), list(graph.edge_data)) == (4, [], [])
