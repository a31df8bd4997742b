"""Random graphs for tests, with a plain model of what a file made from one must hold."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

import gformat
from gformat._commands.copying import open_original, write_part
from gformat._files.output import new_file


@dataclass
class Model:
    """Edge i goes from src[i] to dst[i], and has the id i."""

    num_nodes: int
    src: np.ndarray
    dst: np.ndarray
    bounds: list

    def __post_init__(self):
        rng = np.random.default_rng(len(self.src))
        self.weights = rng.integers(1, 64, len(self.src)).astype(np.float32) / 8
        self.time = rng.integers(0, 20, len(self.src))
        self.attr = rng.normal(size=(len(self.src), 2)).astype(np.float32)
        self.x = rng.normal(size=(self.num_nodes, 3)).astype(np.float32)
        self.y = rng.integers(0, 5, self.num_nodes)

    def write(self, path, **options):
        given = {
            "num_nodes": self.num_nodes,
            "bounds": self.bounds,
            "weights": self.weights,
            "node_data": {"x": self.x, "y": self.y},
            "edge_data": {"time": self.time, "attr": self.attr},
            "force": True,
        }
        gformat.write(path, self.src, self.dst, **(given | options))
        return path

    def open(self, path, **options):
        return gformat.open(self.write(path, **options))

    def check(self, graph):
        """Asserts that the graph holds exactly this model."""
        edges = graph.edges()
        assert graph.num_nodes == self.num_nodes
        assert sorted(edges.edge_ids) == list(range(len(self.src)))
        data = {name: edges.edge_data[name] for name in ("time", "attr")}
        self.check_edges(edges.edge_ids, src=edges.src, dst=edges.dst, weights=edges.weights, **data)
        np.testing.assert_array_equal(graph.node_data["x"][:], self.x)
        np.testing.assert_array_equal(graph.node_data["y"][:], self.y)

    def check_edges(self, ids, **columns):
        """Asserts that each column, named as in the model, has the values of the edges `ids`."""
        for name, found in columns.items():
            assert found.tolist() == getattr(self, name)[ids].tolist(), name

    def edges_between(self, src, dst):
        """The ids of the edges from any of the nodes `src` to any of `dst`."""
        return np.flatnonzero(np.isin(self.src, src) & np.isin(self.dst, dst)).tolist()


def random_model(num_nodes=60, num_edges=400, num_partitions=4, seed=0):
    rng = np.random.default_rng(seed)
    src, dst = (num_nodes * rng.random((2, num_edges)) ** 2).astype(np.int64)
    return Model(num_nodes, src, dst, np.linspace(0, num_nodes, num_partitions + 1).astype(int).tolist())


@st.composite
def models(draw, min_nodes=0, max_nodes=12, max_edges=40):
    """Small graphs with loops, parallel edges, isolated nodes and empty partitions."""
    count = draw(st.integers(min_nodes, max_nodes))
    node = st.integers(0, max(count - 1, 0))
    pairs = draw(st.lists(st.tuples(node, node), max_size=max_edges if count else 0))
    cuts = draw(st.lists(st.integers(0, count), max_size=4))
    src, dst = np.array(pairs, np.int64).reshape(-1, 2).T
    return Model(count, src, dst, [0, *sorted(cuts), count])


WRITES, CITES = ("author", "writes", "paper"), ("paper", "cites", "paper")
REVERSE = ("paper", "rev_writes", "author")


def write_papers(path, **options):
    """30 authors without data, and 40 papers. Gives each relation's sources and destinations."""
    rng = np.random.default_rng(1)
    writes = rng.integers(0, 30, 150), rng.integers(0, 40, 150)
    ends = {WRITES: writes, REVERSE: writes[::-1], CITES: tuple(rng.integers(0, 40, (2, 200)))}
    edges = ends | {CITES: gformat.Edges(*ends[CITES], edge_data={"year": np.arange(200)})}
    node_data = {"paper": {"x": np.arange(80, dtype=np.float32).reshape(40, 2)}}
    options = {"num_nodes": {"author": 30, "paper": 40}, "num_partitions": 3} | options
    gformat.write_hetero(path, edges, node_data=node_data, **options)
    return ends


def edge_list(graph):
    """(source, destination) in original ids, with the weight if there is one, in the order of the edge ids."""
    graph = graph if isinstance(graph, gformat.Graph) else gformat.open(graph)
    edges, (key,) = graph.edges(), graph.relations
    columns = [graph[key[0]].ids.to_original(edges.src), graph[key[2]].ids.to_original(edges.dst)]
    columns += [] if edges.weights is None else [edges.weights]
    return list(zip(*(column[edges.edge_ids.argsort()].tolist() for column in columns)))


def write_people(path, **options):
    """Four people with data of every kind, of whom `di` has no edges. Gives the tables of edges and of nodes."""
    days = np.array(["2024-03-01T09:30", "1969-12-31", "2024-01-02", "2030-01-01"], "datetime64[us]")
    edges = pa.table(
        {
            "src": ["cy", "ann", "cy", "bo"],
            "dst": ["bo", "bo", "bo", "ann"],
            "weight": np.float32([0.5, 2, 3, -1]),
            "time": days,
            "kind": ["call", None, "mail", "call"],
        }
    )
    nodes = pa.table(
        {
            "id": ["ann", "bo", "cy", "di"],
            "city": ["Oslo", "Rome", None, "Oslo"],
            "born": pa.array(days, mask=np.array([False, False, True, False])),
            "x": pa.FixedSizeListArray.from_arrays(np.float32([0, 1, 2, 3, 4, 5, 6, 7.5]), 2),
            "active": [True, False, True, True],
        }
    )
    gformat.convert(edges, path, node_data=nodes, keep_columns=True, unknown_ids="add", force=True, **options)
    return edges, nodes


def labels_of(column):
    """The text of each row of a column of codes, with None for a gap."""
    return [column.labels[code] if code >= 0 else None for code in column[:]]


def edges_by_relation(graph):
    """By each relation's name, its sorted edges in original ids."""
    found = {}
    for src_type, name, dst_type in graph.relations:
        edges = graph[src_type, name, dst_type].edges()
        sources = graph[src_type].ids.to_original(edges.src).tolist()
        targets = graph[dst_type].ids.to_original(edges.dst).tolist()
        found[name] = sorted(zip(sources, targets))
    return found


def small_graphs(count, seed=0):
    """Mappings for `write_graphs`. Some have no edges, and some no nodes."""
    rng = np.random.default_rng(seed)
    graphs = []
    for _ in range(count):
        num_nodes = int(rng.integers(7))
        num_edges = int(rng.integers(9)) if num_nodes else 0
        graphs.append(
            {
                "x": rng.integers(9, size=(num_nodes, 3)),
                "edge_index": rng.integers(max(num_nodes, 1), size=(2, num_edges)),
                "edge_attr": rng.random((num_edges, 2), np.float32),
                "y": rng.random(2),
            }
        )
    return graphs


def as_sets(graph):
    """One small graph in plain values, with its edges in an order of their own."""
    values = {name: np.asarray(value).tolist() for name, value in graph.items() if value is not None}
    values.pop("num_nodes", None)
    of_edges = [values.pop(name) for name in sorted(values) if name.startswith("edge_") and name != "edge_index"]
    return values | {"edges": sorted(zip(*values.pop("edge_index", ()), *of_edges))}


def graph_bytes(path):
    """A file's bytes without its build record, which tells the same graph from other lists or options apart."""
    copy = path.with_suffix(".plain")
    with open_original(path, None) as original, new_file(copy, force=False) as output:
        header = original.header()
        header.build = None
        write_part(original, output, header, list(original.blobs), 1, lambda *_: None)
    content = copy.read_bytes()
    copy.unlink()
    return content
