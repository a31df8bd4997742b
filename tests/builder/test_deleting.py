"""Deleted nodes and edges leave nothing behind, and all else keeps its numbers."""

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


def test_the_files_that_list_nodes(save, path, tmp_path, caplog):
    names = ["id", "Smith, J", "007", "7", "a b", "z"]
    gformat.write(path, range(6), [5] * 6, original_ids=names)
    pq.write_table(pa.table({"user": ["007"]}), tmp_path / "gone.parquet")

    def remaining(file):
        gformat.convert(path, tmp_path / "less.gf", force=True, drop_nodes=file)
        return [own for own in ids_of(gformat.open(tmp_path / "less.gf")["node"]) if own]

    assert remaining(save(b'\xef\xbb\xbfid\r\n"Smith, J"\r\n\r\na b\r\n7\r\nnobody')) == ["007", "z"]
    assert "1 ids name no node or a deleted one, such as 'nobody'" in caplog.text
    assert remaining(tmp_path / "gone.parquet") == ["id", "Smith, J", "7", "a b", "z"]
    assert remaining(save(b"")) == remaining([]) == names
    for content in ("id,reason / 7,asked", "7\tasked", "7;asked"):
        with pytest.raises(gformat.InputError, match="has one column"):
            remaining(save(content))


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
