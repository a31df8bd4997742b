"""Deleted nodes and edges leave nothing behind, and all else keeps its numbers."""

import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat
from gformat._cli.main import cli
from tests.builder.contents import edges_of, ids_of, nodes_of
from tests.builder.test_growing import ID_STYLES, SETTINGS, random_days


def pairs_of(path):
    return {key[1]: [(row["src"], row["dst"]) for row in rows] for key, rows in edges_of(gformat.open(path)).items()}


@pytest.mark.parametrize("style", ID_STYLES)
@pytest.mark.parametrize(("once", "daily"), SETTINGS[:5] + SETTINGS[6:], ids=lambda options: "-".join(options))
def test_deleting_is_filtering(tmp_path, path, pool, style, once, daily):
    ((edges, nodes),) = random_days(1, style, 1)
    options = once | daily | {"node_data": nodes, "keep_columns": True}
    gformat.convert(edges, path, **options)
    before = gformat.open(path)
    gone = nodes["id"].to_pylist()[1:3]
    pairs = [(row["src"], row["dst"]) for row in edges.to_pylist()[-6:]]
    cut = set(pairs)
    if once.get("undirected"):
        cut |= {(dst, src) for src, dst in pairs}

    gformat.convert(path, tmp_path / "less.gf", drop_nodes=gone, drop_edges=pairs, indptr=once.get("indptr"))
    gformat.validate(tmp_path / "less.gf")
    after = gformat.open(tmp_path / "less.gf")
    assert ids_of(after["node"]) == [None if own in gone else own for own in ids_of(before["node"])]
    assert nodes_of(after)["node"] == {own: row for own, row in nodes_of(before)["node"].items() if own not in gone}
    for key, rows in edges_of(before).items():
        stay = [row for row in rows if not {row["src"], row["dst"]} & set(gone) and (row["src"], row["dst"]) not in cut]
        assert edges_of(after)[key] == stay

    gformat.convert(edges, tmp_path / "direct.gf", drop_nodes=gone, drop_edges=pairs, engine=pool, **options)
    assert (tmp_path / "direct.gf").read_bytes() == (tmp_path / "less.gf").read_bytes()


def test_no_byte_of_a_deleted_node_remains(save, path):
    edges = save("src,dst,weight,how / ann,SECRETID,1234.5,SECRETWAY / ann,bo,1,mail / SECRETID,bo,1234.5,mail")
    nodes = save("id,pin,town / ann,1,Oslo / SECRETID,987654321987,SECRETTOWN / bo,2,Turin", "nodes.csv")
    gformat.convert(edges, path, node_data=nodes, keep_columns=True, layout="both")
    secrets = [b"SECRETID", b"SECRETWAY", b"SECRETTOWN", np.int64(987654321987).tobytes(), np.float32(1234.5).tobytes()]
    assert all(secret in path.read_bytes() for secret in secrets)
    gformat.convert(path, path, force=True, drop_nodes=["SECRETID"])
    assert not any(secret in path.read_bytes() for secret in secrets)
    town = gformat.open(path).node_data["town"]
    assert (town.labels, town[:].tolist()) == (("Oslo", "", "Turin"), [-1, 0, 2])

    assert gformat.open(path)["node"].to_arrow().to_pandas()["town"].tolist() == ["Oslo", "Turin"]

    table = save("id,pin,town / cy,3,Bern / SECRETID,4,Oslo", "nodes.csv")
    edges = save("src,dst,weight,how / cy,SECRETID,1,call")
    gformat.convert([path, edges], path, node_data=table, keep_columns=True, force=True)
    gformat.validate(path)
    graph = gformat.open(path)
    assert ids_of(graph["node"]) == [None, "ann", "bo", "SECRETID", "cy"]
    assert graph.node_data["town"][:].tolist() == [-1, 0, 2, 0, 3]


def test_a_kept_id_that_returns_is_a_new_node(path):
    gformat.convert([(0, 1), (1, 2)], path, drop_nodes=[1])
    gformat.convert([path, [(2, 3)]], path, force=True)
    assert gformat.open(path).ids.kind == "kept"
    with pytest.raises(gformat.InputError, match="the node 1 was deleted"):
        gformat.convert([path, [(1, 3)]], path, force=True, ids="keep")
    gformat.convert([path, [(1, 3)]], path, force=True)
    gformat.validate(path)
    assert ids_of(gformat.open(path)["node"]) == [0, None, 2, 3, 1]


@pytest.mark.parametrize("ids", [None, [30, 10, 20, 40], ["c", "a", "b", "d"]])
@pytest.mark.parametrize("options", [{"num_partitions": 3}, {"reorder": "degree"}, {"feature_dtype": "qint8"}], ids=str)
def test_later_conversions_and_updates_keep_a_node_deleted(path, ids, options):
    gformat.write(path, [0, 1, 2], [3, 3, 3], original_ids=ids, node_data={"x": [0.0, 1e9, 2.0, 3.0]})
    ids = ids or [0, 1, 2, 3]
    gformat.convert(path, path, force=True, drop_nodes=ids[1:2])
    gformat.convert(path, path, force=True, **options)
    gformat.update(path, node_data=pa.table({"id": [ids[0], *ids[2:]], "y": [5, 7, 8]}))
    gformat.validate(path)
    graph = gformat.open(path)
    assert len(graph.retired) == 1
    assert nodes_of(graph)["node"] == {ids[node]: {"x": node, "y": node + 5} for node in (0, 2, 3)}


UUID = "123e4567-e89b-12d3-a456-426614174000"
NAMES = ["ann", "cy", "Smith, J", "007", "7", "a b", "#tag", "user", UUID]


def deleted_by(path, names, listed, **options):
    gformat.write(path, range(len(names)), [0] * len(names), original_ids=names, force=True)
    gformat.convert(path, path, force=True, drop_nodes=listed, **options)
    return [names[node] for node in gformat.open(path).retired]


@pytest.mark.parametrize(
    ("content", "gone"),
    [
        (b'\xef\xbb\xbfid\r\n"Smith, J"\r\n\r\na b\r\n7\r\n', ["Smith, J", "7", "a b"]),
        ("cy ", ["cy"]),
        ("cy;reason", ["cy"]),
        ("cy\tasked / 007\tleft", ["cy", "007"]),
        ("reason,user_id / asked,cy / left,ann", ["ann", "cy"]),
        ("Users to delete /  / id / cy / ann", ["ann", "cy"]),
        ("Users to delete / cy", ["cy"]),
        ("Requests of May /  / id;reason / cy;asked", ["cy"]),
        ("# as of Monday / cy", ["cy"]),
        ("#tag / cy", ["cy", "#tag"]),
        ("a b / cy", ["cy", "a b"]),
        ("ann / 7", ["ann", "7"]),
        ("id / user", ["user"]),
        (f"uuid / {UUID}", [UUID]),
        ("cy\nann\n".encode("utf-16"), ["ann", "cy"]),
        (b"", []),
        ("id", []),
    ],
)
def test_a_list_of_nodes_is_read_like_any_table(save, path, content, gone):
    assert deleted_by(path, NAMES, save(content)) == gone


@pytest.mark.parametrize(
    ("content", "problem", "options", "gone"),
    [
        ("CY / ann", "line 1: the id 'CY' names no node.*--unknown-ids drop", {"unknown_ids": "drop"}, ["ann"]),
        ("cy / # late / ann", "'# late' names no node", {"comment": "#"}, ["ann", "cy"]),
        ("ticket_id,user_id / 7,cy", "--id-column", {"id_column": "user_id"}, ["cy"]),
        ("ann,cy,7", "one id a line", None, None),
        ("user / cy", "looks like a header", None, None),
    ],
)
def test_a_list_that_might_leave_a_node_is_refused(save, path, content, problem, options, gone):
    with pytest.raises(gformat.InputError, match=problem):
        deleted_by(path, NAMES, save(content))
    assert not len(gformat.open(path).retired)
    if options:
        assert deleted_by(path, NAMES, save(content), **options) == gone


def test_typed_lists_of_nodes(save, path, tmp_path):
    table = pa.table({"why": ["asked"], "id": pa.array([uuid.UUID(UUID).bytes], pa.uuid())})
    pq.write_table(table, tmp_path / "gone.parquet")
    assert deleted_by(path, NAMES, tmp_path / "gone.parquet") == deleted_by(path, NAMES, table) == [UUID]
    assert deleted_by(path, [5, 2, 9], save("Closed accounts / id / 2.0")) == [2]
    assert deleted_by(path, NAMES, []) == []


def test_a_pair_with_an_unknown_id_is_refused(path):
    gformat.convert([("ann", "bo"), ("bo", "cy")], path)
    pairs = [("ann", "bo"), ("bo", "CY")]
    with pytest.raises(gformat.InputError, match=r"'CY' names no node.*--unknown-ids drop"):
        gformat.convert(path, path, force=True, drop_edges=pairs)
    gformat.convert(path, path, force=True, drop_edges=pairs, unknown_ids="drop")
    assert pairs_of(path) == {"edge": [("bo", "cy")]}


def test_the_output_does_not_depend_on_what_was_deleted(path):
    """So no digest confirms a guess at it."""

    def without(name, amount):
        gformat.convert(pa.table({"src": ["ann", name], "dst": ["bo", "bo"], "w": [1.0, amount]}), path, force=True)
        gformat.convert([path, pa.table({"src": [name], "dst": ["ann"], "w": [amount]})], path, force=True)
        gformat.convert(
            [path, pa.table({"src": ["bo"], "dst": ["ann"], "w": [2.0]})], path, force=True, drop_nodes=[name]
        )
        return path.read_bytes()

    assert without("cy", 5.0) == without("dorothy", 7.0)


def test_the_offset_of_a_quantized_channel_is_no_deleted_value(path):
    x = np.array([-1234.567, *np.linspace(0, 1000, 3)], np.float32)
    gformat.write(path, [0], [3], node_data={"x": x}, feature_dtype="qint8")
    before = gformat.open(path).node_data["x"][1:]
    assert x[0].tobytes() in path.read_bytes()
    gformat.convert(path, path, force=True, drop_nodes=[0])
    assert x[0].tobytes() not in path.read_bytes()
    np.testing.assert_allclose(gformat.open(path).node_data["x"][1:], before, atol=1e-3)


def test_a_users_blobs_are_kept_or_dropped_as_told(path, tmp_path):
    gformat.write(path, [0, 1], [1, 2], blobs={"notes": b"SECRET of 1"})
    gformat.convert(path, path, force=True, drop_nodes=[])
    with pytest.raises(gformat.UsageError, match=r"'notes'.*--keep-blobs.*--no-keep-blobs"):
        gformat.convert(path, path, force=True, drop_nodes=[1])
    gformat.convert(path, tmp_path / "kept.gf", drop_nodes=[1], keep_blobs=True)
    assert list(gformat.open(tmp_path / "kept.gf").blobs) == ["notes"]
    gformat.convert(path, path, force=True, drop_nodes=[1], keep_blobs=False)
    assert b"SECRET" not in path.read_bytes()


@pytest.mark.parametrize("change", ["remove", "keep", "replace", "grow", "ids_from"])
def test_text_that_is_removed_or_overwritten_is_gone(path, change):
    def people(*emails):
        return pa.table({"id": ["ann", "bo"][: len(emails)], "email": emails})

    edges = [("ann", "bo")]
    gformat.convert(edges, path, node_data=people("SECRET@a.org", "bo@b.org"), num_partitions=2, compress="indices")
    before = gformat.open(path)
    new = people("new@a.org", "bo@b.org")
    if change == "remove":
        gformat.update(path, node_data={"email": None})
    elif change == "keep":
        gformat.update(path, node_data=people("new@a.org"), missing_ids="keep")
    elif change == "replace":
        gformat.update(path, node_data=new)
    elif change == "grow":
        gformat.convert([path, [("bo", "ann")]], path, node_data=people("new@a.org"), force=True)
    else:
        gformat.convert(edges, path, node_data=new, ids_from=path, force=True)
    gformat.validate(path)
    assert b"SECRET" not in path.read_bytes()
    assert (
        gformat.open(path)["node"].to_arrow().to_pydict()
        == (new.select(["id"]) if change == "remove" else new).to_pydict()
    )
    assert before["node"].to_arrow()["email"][0].as_py() == "SECRET@a.org"


@pytest.mark.parametrize("kind", ["node_data", "edge_data", "blobs", "metadata"])
def test_what_an_update_removes_is_gone(path, kind):
    secret = np.frombuffer(b"SECRET!!" * 2, np.int64)
    gformat.write(path, [0, 1], [1, 0], **{kind: {"it": "SECRET" if kind == "metadata" else secret}})
    gformat.update(path, node_data={"x": [1, 2]})
    assert b"SECRET" in path.read_bytes()
    gformat.update(path, **{kind: {"it": None}})
    gformat.validate(path)
    assert b"SECRET" not in path.read_bytes()
    assert gformat.open(path).node_data["x"][:].tolist() == [1, 2]


@pytest.mark.parametrize("change", ["drop", "update"])
def test_the_name_of_a_multihot_column_goes_with_its_last_row(path, change):
    people = pa.table({"id": ["a", "b"], "tags": [["SECRET", "jazz"], ["jazz"]]})
    gformat.convert([("a", "b")], path, node_data=people, column_type={"tags": "multihot"})
    if change == "drop":
        gformat.convert(path, path, force=True, drop_nodes=["a"])
    else:
        gformat.update(path, node_data=pa.table({"id": ["a"], "tags": [["jazz"]]}), missing_ids="keep")
    assert b"SECRET" not in path.read_bytes()
    new = pa.table({"id": ["c"], "tags": [["jazz", "pop"]]})
    gformat.convert([path, [("b", "c")]], path, force=True, node_data=new)
    assert gformat.open(path).node_data["tags"][1:].tolist() == [[0, 1, 0], [0, 1, 1]]


def test_the_categories_of_rows_that_are_left_out_are_not_stored(path):
    nodes = pa.table({"id": ["a", "b", "stranger"], "town": ["Oslo", "Oslo", "SECRET"]})
    gformat.convert([("a", "b")], path, node_data=nodes, unknown_ids="drop")
    assert b"SECRET" not in path.read_bytes()


def test_the_keys_that_other_calls_take(path):
    buys = ("user", "buys", "item")
    gformat.write_hetero(path, {buys: ([0, 1], [0, 0]), ("user", "buys", "user"): ([0], [1])})
    gformat.convert(path, path, force=True, drop_edges={buys: [(1, 0)]})
    gformat.update(
        path, node_data={"user": {"x": [1, 2]}, "item": pa.table({"y": [3]})}, edge_data={buys: {"z": [4, 5]}}
    )
    graph = gformat.open(path)
    assert graph[buys].to_arrow().to_pydict() == {"src": [0], "dst": [0], "z": [4]}
    assert nodes_of(graph) == {"user": {0: {"x": 1}, 1: {"x": 2}}, "item": {0: {"y": 3}}}


def test_types_and_relations_on_the_command_line(save, path, pool):
    edges = {("user", "buys", "item"): ([0, 1, 2, 2], [0, 1, 0, 1]), ("user", "knows", "user"): ([0, 2], [2, 1])}
    gformat.write_hetero(path, edges, undirected=True)
    pairs = save("2 0", "pairs.txt")
    for options, problem in [({"drop_nodes": [1]}, "say whose nodes"), ({"drop_edges": pairs}, "RELATION=FILE")]:
        with pytest.raises(gformat.UsageError, match=problem):
            gformat.convert(path, path, force=True, **options)
    drops = ["--drop-nodes", f"user={save('1')}", "--drop-edges", f"buys={pairs}"]
    cli(["convert", str(path), str(path), "--force", *drops], standalone_mode=False)
    assert pairs_of(path) == {"buys": [(0, 0), (2, 1)], "rev_buys": [(0, 0), (1, 2)], "knows": [(0, 2), (2, 0)]}
    gformat.convert(path, path, force=True, engine=pool, drop_edges=save("src,dst,relation / 2,0,knows / 1,2,rev_buys"))
    assert pairs_of(path) == {"buys": [(0, 0)], "rev_buys": [(0, 0)], "knows": []}


def test_several_erased_labels_still_export(path, tmp_path):
    gformat.write(path, [0, 1, 2], [3, 3, 3], node_data={"town": ["a", "b", "c", "d"]})
    gformat.convert(path, path, force=True, drop_nodes=[0, 2])
    assert gformat.open(path)["node"].to_arrow().to_pandas()["town"].tolist() == ["b", "d"]
    gformat.export(path, tmp_path / "nodes.parquet", nodes=True)
    assert pq.read_table(tmp_path / "nodes.parquet").to_pandas()["town"].tolist() == ["b", "d"]
