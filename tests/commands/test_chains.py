"""Random graphs go through random chains of commands, and must stay what a plain model says."""

import glob
import random
import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat

NAMES = ["x", "a b", "ü/ß", "x[0]*", "=1+1", "indices", "0/data/x", "v_1", '"\n"']
TEXTS = ["", "1.0", "1", "a,b", " pad ", "日本", "NaN"]
DTYPES = ["bool", "int8", "uint16", "int64", "float16", "float64"]
RELATIONS = [("paper", "cites/of", "paper"), ("ü ser", "likes", "paper")]


@dataclass
class Model:
    """Data belongs to a node type or a relation, and has a row for each node number or edge id."""

    ids: dict
    ends: dict
    data: dict
    blobs: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)
    alignments: dict = field(default_factory=dict)  # by the name of data
    retired: dict = field(default_factory=dict)
    dropped: dict = field(default_factory=dict)  # the ids of deleted edges

    def count(self, owner):
        return len(self.ids[owner]) if owner in self.ids else len(self.ends[owner][0])

    def live(self, owner):
        gone = self.retired.get(owner, ()) if owner in self.ids else self.dropped.get(owner, ())
        return [row for row in range(self.count(owner)) if row not in gone]


def random_column(rng, count):
    kind = rng.choice(["numbers", "matrix", "labels", "dates"])
    numbers = np.array([rng.randrange(100) for _ in range(count * 6)], np.int64)
    if kind == "labels":
        return np.array([rng.choice(TEXTS) for _ in range(count)], object)
    if kind == "dates":
        return numbers[:count].astype(f"datetime64[{rng.choice(['s', 'ms', 'us', 'ns'])}]")
    values = numbers.astype(rng.choice(DTYPES))
    return values.reshape(count, 2, 3) if kind == "matrix" else values[:count]


def random_layout(rng):
    return {
        "num_partitions": rng.randint(1, 5),
        "layout": rng.choice(["csc", "csr", "both"]),
        "indptr": rng.choice(["dense", "sparse"]),
        "compress": rng.choice([False, True, "indices"]),
    }


def start(rng, path):
    relations = RELATIONS[: rng.randint(1, 2)]
    ids = {}
    for name in sorted({key[0] for key in relations}):
        numbers = rng.sample(range(-50, 50), rng.randint(3, 9))
        ids[name] = rng.choice([numbers, [f"{number}, ü" for number in numbers]])
    ends = {}
    for key in relations:
        count = rng.randint(1, 20)
        ends[key] = [[rng.randrange(len(ids[name])) for _ in range(count)] for name in key[::2]]
    model = Model(ids, ends, {}, {"b/1": b"\0bytes"}, {"k\n": "v"}, {name: rng.choice([3, 4096]) for name in NAMES[:4]})
    for owner in (*ids, *ends):
        model.data[owner] = {name: random_column(rng, model.count(owner)) for name in rng.sample(NAMES, 3)}
    gformat.write_hetero(
        path,
        {key: gformat.Edges(*ends[key], edge_data=model.data[key]) for key in ends},
        node_data={name: model.data[name] for name in ids},
        original_ids=ids,
        num_nodes={name: len(each) for name, each in ids.items()},
        blobs={key: gformat.Blob(value, 512) for key, value in model.blobs.items()},
        metadata=model.metadata,
        align={f"data/{glob.escape(name)}": request for name, request in model.alignments.items()},
        **random_layout(rng),
    )
    model.alignments = {
        (owner, name): request
        for owner, data in model.data.items()
        for name, request in model.alignments.items()
        if name in data
    }
    return model


def convert(rng, model, path, folder):
    gformat.convert(path, path, force=True, **random_layout(rng))


def update(rng, model, path, folder):
    owner = rng.choice(list(model.data))
    changes = {rng.choice(NAMES): random_column(rng, model.count(owner))}
    if model.data[owner]:
        changes.setdefault(rng.choice(list(model.data[owner])), None)
    whose = (
        {"node_type": owner, "node_data": changes} if owner in model.ids else {"relation": owner, "edge_data": changes}
    )
    blobs = {rng.choice(NAMES): rng.randbytes(rng.randrange(5))}
    metadata = {rng.choice(TEXTS): rng.choice(NAMES)}
    gformat.update(path, blobs=blobs, metadata=metadata, compress=rng.choice([False, True]), **whose)
    model.data[owner] = {name: values for name, values in (model.data[owner] | changes).items() if values is not None}
    model.alignments = {key: request for key, request in model.alignments.items() if key[1] in model.data[key[0]]}
    model.blobs |= blobs
    model.metadata |= metadata


def update_some_nodes(rng, model, path, folder):
    owner = rng.choice(list(model.ids))
    nodes = rng.sample(model.live(owner), 1)
    table = {"id": [model.ids[owner][node] for node in nodes]}
    for name, values in model.data[owner].items():
        if values.ndim == 1:
            values[nodes] = "new" if values.dtype == object else values[::-1][nodes]
            table[name] = values[nodes]
    if len(table) > 1:
        gformat.update(path, node_data=pa.table(table), node_type=owner, id_column="id", missing_ids="keep")


def drop_a_node(rng, model, path, folder):
    if len(model.ids) > 1 or len(model.live("paper")) < 3:
        return
    node = rng.choice(model.live("paper"))
    pq.write_table(pa.table({"id": [model.ids["paper"][node]]}), folder / "gone.parquet")
    gformat.convert(path, path, drop_nodes=folder / "gone.parquet", keep_blobs=True, force=True)
    model.retired.setdefault("paper", set()).add(node)
    for key, (src, dst) in model.ends.items():
        model.dropped.setdefault(key, set()).update(edge for edge, pair in enumerate(zip(src, dst)) if node in pair)
        if not model.live(key):  # no array is left to show an alignment
            model.alignments = {pair: request for pair, request in model.alignments.items() if pair[0] != key}


def split_and_join(rng, model, path, folder):
    names = sorted({*model.blobs, *(name for data in model.data.values() for name in data)})
    parts = gformat.split(path, folder / "parts", tags={"side": rng.sample(names, rng.randint(0, 1))})
    check(model, parts)
    rng.shuffle(parts)
    join = rng.choice([gformat.fetch, gformat.convert])
    if len(parts) == 1:  # `fetch` would copy it as the part that it is
        join = gformat.convert
    join(parts, path, force=True)


def fetch_in_halves(rng, model, path, folder):
    numbers = list(gformat.open(path).present_partitions)
    if len(numbers) == 1:  # then a half would be the whole file, and no part
        return
    rng.shuffle(numbers)
    halves = {folder / "a.gf": numbers[::2], folder / "b.gf": numbers[1::2]}
    for half, partitions in halves.items():
        gformat.fetch(path, half, partitions=partitions)
    gformat.fetch(list(halves), path, force=True)


def export(rng, model, path, folder):
    owner = rng.choice(list(model.data))
    rows = model.live(owner)
    if owner in model.ids:
        gformat.export(path, folder / "out.parquet", nodes=True, node_type=owner)
        ids = {"id": [model.ids[owner][node] for node in rows]}
    else:
        gformat.export(path, folder / "out.parquet", relation=owner)
        sides = zip(("src", "dst"), owner[::2], model.ends[owner])
        ids = {end: [model.ids[name][nodes[edge]] for edge in rows] for end, name, nodes in sides}
    table = pq.read_table(folder / "out.parquet")
    assert table.select(list(ids)).to_pydict() == ids
    assert set(table.column_names) == {*ids, *model.data[owner]}
    for name, values in model.data[owner].items():
        if values.dtype.kind == "M":
            np.testing.assert_array_equal(table[name].to_numpy(), values[rows])
        elif values.dtype == object:
            assert [text or "" for text in table[name].to_pylist()] == values[rows].tolist()
        else:
            assert np.ravel(table[name].to_pylist()).tolist() == values[rows].ravel().tolist()


def check_column(stored, labels, time_unit, expected):
    if labels is not None:
        stored = np.array([labels[code] if code >= 0 else "" for code in stored], object)
    if time_unit:
        stored = stored.view(f"datetime64[{time_unit}]")
    np.testing.assert_array_equal(stored, expected, strict=True)


def check(model, path):
    summary = gformat.inspect(path, segments=True)
    with gformat.open(path) as graph:
        assert dict(graph.metadata) == model.metadata
        assert {key: blob.tobytes() for key, blob in graph.blobs.items()} == model.blobs
        assert {*graph.node_types, *graph.relations} == set(model.data)
        for name, ids in model.ids.items():
            nodes = graph[name]
            live = model.live(name)
            assert nodes.ids.to_original(live).tolist() == [ids[node] for node in live]
            assert nodes.retired.tolist() == sorted(model.retired.get(name, ()))
            assert set(nodes.node_data) == set(model.data[name])
            for key, column in nodes.node_data.items():
                check_column(column[live], column.labels, column.time_unit, model.data[name][key][live])
        for key, described in zip(graph.relations, summary["relations"]):
            edges = graph[key].edges()
            assert sorted(edges.edge_ids) == model.live(key)
            assert [edges.src.tolist(), edges.dst.tolist()] == np.array(model.ends[key])[:, edges.edge_ids].tolist()
            assert set(edges.edge_data) == set(model.data[key])
            for name, values in edges.edge_data.items():
                labels = graph[key].edge_labels.get(name)
                check_column(
                    values, labels, described["data"][name]["time_unit"], model.data[key][name][edges.edge_ids]
                )
        prefixes = {name: f"nodes/{number}/" for number, name in enumerate(graph.node_types)}
        prefixes |= {key: f"edges/{number}/" for number, key in enumerate(graph.relations)}
    offsets = {key: segment["offset"] for segment in summary["segments"] for key in segment["names"]}
    assert offsets["blobs/b/1"] % 512 == 0
    for (owner, name), request in model.alignments.items():
        pattern = re.compile(rf"{prefixes[owner]}(cs[cr]/)?\d+/data/{re.escape(name)}")
        keys = filter(pattern.fullmatch, offsets)
        assert {offsets[key] % request for key in keys} == {0}


STEPS = [convert, update, update_some_nodes, drop_a_node, split_and_join, fetch_in_halves, export]


@pytest.mark.parametrize("seed", range(10))
def test_a_chain_of_commands_keeps_the_graph(seed, path, tmp_path):
    rng = random.Random(seed)
    model = start(rng, path)
    check(model, path)
    for number, step in enumerate(rng.choices(STEPS, k=8)):
        folder = tmp_path / f"{number}-{step.__name__}"
        folder.mkdir()
        step(rng, model, path, folder)
        gformat.validate(path)
        check(model, path)
