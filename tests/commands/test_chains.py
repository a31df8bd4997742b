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


@dataclass
class Shop:
    """A file that a nightly job changes. Every value is unique, so the file's bytes can be searched for it."""

    rng: random.Random
    people: dict = field(default_factory=dict)  # the data of each, by id
    sales: list = field(default_factory=list)  # each a buyer, a seller and a note
    nights: list = field(default_factory=list)  # the lists of edges, each with its sales
    gone: set = field(default_factory=set)  # the bytes that no output may have
    scores: list = field(default_factory=list)  # all that there have been

    def word(self, kind):
        return f"{kind}-{self.rng.getrandbits(48):012x}"

    def person(self):
        self.scores.append(self.rng.uniform(-1, 1) * 1.1 ** len(self.scores))
        pin, *tokens = (self.rng.getrandbits(60) + 2**60 for _ in range(2 + len(self.scores) % 3))
        ragged = {"bio": self.word("bio") * 20, "tokens": tokens, "tags": [self.word("tag") for _ in tokens]}
        return {"email": self.word("mail"), "pin": pin, "score": self.scores[-1], **ragged}

    def table(self, ids):
        return pa.Table.from_pylist([{"id": name, **self.people[name]} for name in ids])

    def forget(self, *values):
        for value in values:
            if isinstance(value, list):
                self.forget(*value)
            elif not isinstance(value, float):
                self.gone.add(value.encode() if isinstance(value, str) else np.int64(value).tobytes())

    def drop_sales(self, goes):
        self.forget(*(note for *pair, note in self.sales if goes(pair)))
        self.sales = [sale for sale in self.sales if not goes(list(sale[:2]))]


def a_night(shop, path, folder):
    """Only the first gives the options."""
    new = [shop.word("user") for _ in range(3)]
    shop.people |= {name: shop.person() for name in new}
    sales = [(name, shop.rng.choice(list(shop.people)), shop.word("note") * 20) for name in new]
    edges = folder / "sales.csv"
    edges.write_text("seller,buyer,note\n" + "".join(f"{seller},{buyer},{note}\n" for buyer, seller, note in sales))
    if path.exists():
        gformat.convert([path, edges], path, node_data=shop.table(new), force=True)
    else:
        options = {"src": "buyer", "dst": "seller", "keep_columns": True, "drop_self_loops": True}
        gformat.convert(edges, path, node_data=shop.table(new), feature_dtype="qint8", **options)
    shop.nights.append((edges, sales))
    shop.sales += sales
    shop.drop_sales(lambda pair: pair[0] == pair[1])


def a_night_again(shop, path, folder):
    edges, sales = shop.rng.choice(shop.nights)
    if set(sales) & set(shop.sales):
        (folder / "renamed.txt").write_bytes(edges.read_bytes())
        with pytest.raises(gformat.InputError, match="--again"):
            gformat.convert([path, folder / "renamed.txt"], path, missing_ids="fill", force=True)


def drop_a_person(shop, path, folder):
    if len(shop.people) < 3:
        return
    name = shop.rng.choice(list(shop.people))
    listed = folder / "gone.txt"
    listed.write_text(name.upper())
    with pytest.raises(gformat.InputError, match="--unknown-ids drop"):
        gformat.convert(path, path, drop_nodes=listed, force=True)
    spelling = shop.rng.choice(["{} \r\n", "{};asked\n", '"{}"', "To be deleted\n\nid\n{}\n", "why,user_id\nleft,{}\n"])
    listed.write_text(spelling.format(name), encoding=shop.rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    gformat.convert(path, path, drop_nodes=listed, force=True)
    shop.forget(name, *shop.people.pop(name).values())
    shop.drop_sales(lambda pair: name in pair)


def drop_a_sale(shop, path, folder):
    if shop.sales:
        buyer, seller, _ = shop.rng.choice(shop.sales)
        (folder / "gone.csv").write_text(f"seller;buyer\n{seller};{buyer}\n")
        gformat.convert(path, path, drop_edges=folder / "gone.csv", force=True)
        shop.drop_sales(lambda pair: pair == [buyer, seller])


def overwrite_a_person(shop, path, folder):
    name = shop.rng.choice(list(shop.people))
    shop.forget(*shop.people[name].values())
    shop.people[name] = shop.person()
    gformat.update(path, node_data=shop.table([name]), missing_ids="keep")


def add_and_remove_a_column(shop, path, folder):
    pin = shop.person()["pin"]
    gformat.update(path, node_data={"old": np.full(gformat.open(path).num_nodes, pin)})
    gformat.update(path, node_data={"old": None})
    shop.forget(pin)


def split_again(shop, path, folder):
    """Into the same folder each time."""
    gformat.convert(path, path, force=True, **random_layout(shop.rng) | {"compress": False})
    gformat.split(path, folder.parent / "parts", force=True)
    for part in (folder.parent / "parts").iterdir():
        assert not [value for value in shop.gone if value in part.read_bytes()]
    gformat.convert(folder.parent / "parts", path, force=True)


def flip_a_bit(shop, path, folder):
    name = shop.rng.choice(list(shop.people))
    content = bytearray(path.read_bytes())
    content[content.rindex(np.int64(shop.people[name]["pin"]).tobytes())] ^= 1 << shop.rng.randrange(8)
    damaged = folder / "damaged.gf"
    damaged.write_bytes(content)
    for command in [
        lambda: gformat.convert([damaged, [(name, name)]], folder / "out.gf", missing_ids="fill"),
        lambda: gformat.extract(damaged, folder / "out.gf", around=name),
        lambda: gformat.update(damaged, node_data=shop.table([name]).select(["id", "email"]), missing_ids="keep"),
        lambda: gformat.split(damaged, folder / "parts"),
    ]:
        with pytest.raises(gformat.FormatError, match="checksum"):
            command()


def check_shop(shop, path):
    content = path.read_bytes()
    assert not [value for value in shop.gone if value in content]
    with gformat.open(path) as graph:
        assert [tuple(row.values()) for row in graph.to_arrow().to_pylist()] == shop.sales
        stored = {row.pop("id"): row for row in graph["node"].to_arrow().to_pylist()}
    bound = 4 * np.ptp(shop.scores) / 510
    assert stored == {
        name: data | {"score": pytest.approx(data["score"], abs=bound)} for name, data in shop.people.items()
    }


NIGHTLY = [a_night, a_night, a_night_again, drop_a_person, drop_a_sale, overwrite_a_person]
NIGHTLY += [add_and_remove_a_column, split_again, flip_a_bit]


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_of_nights_stays_right_and_keeps_nothing_that_was_deleted(seed, path, tmp_path):
    shop = Shop(random.Random(seed))
    for number, step in enumerate([a_night, *shop.rng.sample(2 * NIGHTLY, k=2 * len(NIGHTLY))]):
        folder = tmp_path / f"{number}-{step.__name__}"
        folder.mkdir()
        step(shop, path, folder)
        gformat.validate(path)
        check_shop(shop, path)
