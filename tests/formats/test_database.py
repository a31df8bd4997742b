"""Manifests of a database's tables."""

import logging
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat
from gformat._formats.text import rows
from gformat._tasks import memory
from tests.formats.databases import (
    FOREIGN_KEYS,
    KEY_KINDS,
    assert_is_database,
    ids_of,
    random_database,
    save_database,
    stored_edges,
)

USER = ("orders", "f2p_user", "users")
MANIFEST = """
[tables.users]
files = "users.csv"
primary_key = "id"
[tables.orders]
files = "orders.csv"
foreign_keys = { user = "users" }
"""


@pytest.fixture
def shop(save):
    """Saves two small tables and their manifest. `more` are further lines for the orders."""

    def shop(users="id,age / 1,30 / 2,40", orders="user,price / 2,5 / 1,6", more="", manifest=MANIFEST):
        save(users, "users.csv")
        save(orders, "orders.csv")
        return save(manifest + more, "shop.toml")

    return shop


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KEY_KINDS)))
def test_the_graph_is_that_of_a_join(tmp_path, path, caplog, seed, kind, suffix):
    tables = random_database(seed, kind)
    with caplog.at_level(logging.INFO, "gformat"):
        gformat.convert(save_database(tmp_path, tables, suffix, shards=1 + seed % 3), path, unknown_ids="drop")
    assert_is_database(path, tables)
    for name, foreign_keys in FOREIGN_KEYS.items():
        for column, target in foreign_keys.items():
            keys = tables[name][column]
            dangling = (~keys.dropna().isin(ids_of(tables, target))).sum()
            assert f"{column!r} is null in {keys.isna().sum()} of {len(keys)} rows" in caplog.text
            reported = re.findall(rf"{column!r} is no key of {target!r} in (\d+) of", caplog.text)
            assert reported == ([str(dangling)] if dangling else [])


@pytest.mark.parametrize(
    "options",
    [
        {"num_partitions": 3, "layout": "both", "balance": "edges"},
        {"reorder": "degree", "num_partitions": 2},
        {"reorder": "time"},
        {"undirected": True, "merge": "first"},
        {"missing_ids": "fill"},
        {"ids": "map"},
    ],
    ids=str,
)
def test_options_of_the_build_leave_the_graph_as_it_is(tmp_path, path, options):
    tables = random_database(7, "from one")
    gformat.convert(save_database(tmp_path, tables, "parquet"), path, unknown_ids="drop", **options)
    assert_is_database(path, tables)


@pytest.mark.parametrize(("kind", "suffix"), [("large", "parquet"), ("text", "csv")])
def test_small_tasks_on_disk_give_the_same_bytes_and_resume(tmp_path, path, monkeypatch, caplog, kind, suffix):
    def stop(step, done, total):
        if step == "filter":
            raise KeyboardInterrupt

    tables = random_database(8, kind, size=1500)
    manifest = save_database(tmp_path, tables, suffix)
    gformat.convert(manifest, tmp_path / "whole.gf", unknown_ids="drop")
    reports = list(caplog.messages)
    monkeypatch.setattr(memory, "MAX_TASK_BYTES", 40_000)
    monkeypatch.setattr(rows, "PIECE_BYTES", 20_000)
    monkeypatch.setattr("gformat._builder.edges.foreign_keys._SURVEY_ROWS", 3)
    with pytest.raises(KeyboardInterrupt):
        gformat.convert(manifest, path, resume=True, progress=stop, unknown_ids="drop")
    with caplog.at_level(logging.INFO, "gformat"):
        caplog.clear()
        gformat.convert(manifest, path, resume=True, unknown_ids="drop")
    assert "finished tasks were skipped" in caplog.text
    assert len(reports) == 5 and set(reports) <= set(caplog.messages)
    assert path.read_bytes() == (tmp_path / "whole.gf").read_bytes()
    assert_is_database(path, tables)


def test_a_later_dump_keeps_the_numbers_of_an_earlier_file(tmp_path, path):
    tables = random_database(9, "text")
    earlier_tables = {name: table.iloc[:15] for name, table in tables.items()}
    earlier_tables["reviews"] = pd.concat([tables["reviews"]] * 2)  # rows without a key may go, too
    earlier = tmp_path / "earlier.gf"
    gformat.convert(save_database(tmp_path, earlier_tables, "csv"), earlier, unknown_ids="drop")
    manifest = save_database(tmp_path, tables, "csv")
    gformat.convert(manifest, path, ids_from=earlier, unknown_ids="drop")
    assert_is_database(path, tables)
    old_ids = gformat.open(earlier)["users"].ids.to_original(range(15))
    assert gformat.open(path)["users"].ids.from_original(old_ids).tolist() == list(range(15))
    with pytest.raises(gformat.UsageError, match="convert the whole database, with --ids-from"):
        gformat.convert([earlier, manifest], tmp_path / "grown.gf")


def test_a_key_that_has_gone_from_a_later_dump_must_be_dropped(shop, tmp_path, path):
    earlier = tmp_path / "earlier.gf"
    gformat.convert(shop(), earlier)
    manifest = shop(users="id,age / 2,41 / 0,20", orders="user,price / 1,6 / 0,7 / 2,8")
    with pytest.raises(gformat.InputError, match="has no row for 1 of the 3 nodes, such as 1"):
        gformat.convert(manifest, path, ids_from=earlier)
    gformat.convert(manifest, path, ids_from=earlier, drop_nodes={"users": [1]}, unknown_ids="drop")
    gformat.validate(path)
    graph = gformat.open(path)
    assert graph["users"].to_arrow(numbers=True).to_pydict() == {"node": [1, 2], "id": [2, 0], "age": [41, 20]}
    assert stored_edges(graph)[USER] == [(1, 0), (2, 2)]


@pytest.mark.parametrize(
    ("users", "keys", "edges"),
    [
        ("0 / 1", " / 1", [(1, 1)]),  # a null is not the key 0
        ("7 / 8", "8.0 /  / 7.0 / 7.5", [(0, 8), (2, 7)]),
        ("7 / 8", " / " * 3000 + "8.0", [(3000, 8)]),
        ("9007199254740992", "9007199254740992.0 / 9007199254740992", [(1, 9007199254740992)]),
        ("7 / 8", "NULL / 7 / \\N", [(1, 7)]),
        ("NA / US", "NA /  / US", [(0, "NA"), (2, "US")]),
        ("1.0 / 1.1 / 1", "1.0 / 1", [(0, "1.0"), (1, "1")]),
        ("007 / 7", "7 / 07", [(0, "7")]),
        ("18446744073709551615 / 1", "-1 / 18446744073709551615", [(1, 2**64 - 1)]),
        ("1 / 2", " / ", []),
    ],
    ids=lambda value: str(value)[:24],
)
def test_keys_in_text(shop, path, users, keys, edges):
    orders = "\n".join(f"{key.strip()},5" for key in keys.split(" / "))
    gformat.convert(shop(f"id / {users}", f"user,price\n{orders}"), path, unknown_ids="drop")
    assert stored_edges(gformat.open(path))[USER] == edges


@pytest.mark.parametrize(
    ("keys", "edges"),
    [
        (pa.array([2.0, float("nan"), None, 1.0]), [(0, 2), (3, 1)]),
        (pa.array([2, None, 1], pa.uint8()), [(0, 2), (2, 1)]),
        (pa.array([2, None, 1], pa.decimal128(9, 0)), [(0, 2), (2, 1)]),
        (pa.array(["2", "", None, "1"]).dictionary_encode(), [(0, 2), (3, 1)]),
        (pa.nulls(2), []),
        (pa.array([], pa.int64()), []),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_keys_in_parquet_and_a_table_of_keys_alone(shop, tmp_path, path, caplog, keys, edges):
    pq.write_table(pa.table({"user": keys}), tmp_path / "orders.parquet")
    gformat.convert(shop(manifest=MANIFEST.replace("orders.csv", "orders.parquet")), path, unknown_ids="drop")
    graph = gformat.open(path)
    assert stored_edges(graph)[USER] == edges
    assert graph["orders"].num_nodes == len(keys)
    assert not caplog.messages


def test_tables_without_rows(shop, path):
    gformat.convert(shop(users="id,age"), path, unknown_ids="drop")
    assert stored_edges(gformat.open(path))[USER] == []
    gformat.convert(shop(orders="user,price"), path, force=True)
    assert gformat.open(path)["orders"].num_nodes == 0


def test_a_wide_table_has_its_keys_once(shop, tmp_path, path):
    features = np.arange(600.0).reshape(2, 300)
    table = pd.DataFrame(features).add_prefix("f").assign(user=[2, 1])
    table.to_parquet(tmp_path / "orders.parquet")
    gformat.convert(shop(manifest=MANIFEST.replace("orders.csv", "orders.parquet")), path)
    graph = gformat.open(path)
    assert stored_edges(graph)[USER] == [(0, 2), (1, 1)]
    np.testing.assert_array_equal(graph["orders"].node_data["f"][:], features)


def test_a_primary_key_can_be_a_foreign_key_too(shop, path):
    gformat.convert(shop(more='primary_key = "user"'), path)
    assert stored_edges(gformat.open(path))[USER] == [(2, 2), (1, 1)]


def test_edges_within_a_table_are_dropped_from_the_reverse_too(shop, save, path):
    manifest = '[tables.users]\nfiles = "users.csv"\nprimary_key = "id"\nforeign_keys = { boss = "users" }'
    gformat.convert(shop(users="id,boss / 1,1 / 2,1 / 3,2", manifest=manifest), path, drop_self_loops=True)
    assert list(stored_edges(gformat.open(path)).values()) == [[(2, 1), (3, 2)], [(1, 2), (2, 3)]]
    gformat.convert(path, path, drop_edges={"f2p_boss": save("3,2", "gone.csv")}, force=True)
    assert list(stored_edges(gformat.open(path)).values()) == [[(2, 1)], [(1, 2)]]


def test_tables_go_together_with_edge_lists_and_more_data(shop, save, path):
    save("src,dst / 2,1", "follows.csv")
    follows = '[[edges]]\nrelation = ["users", "follows", "users"]\nfiles = "follows.csv"'
    scores = save("id,score / 3,9 / 2,8 / 1,7", "scores.csv")
    gformat.convert(shop(users="id / 1 / 2 / 3", more=follows), path, node_data={"users:": scores})
    graph = gformat.open(path)
    assert stored_edges(graph)["users", "follows", "users"] == [(2, 1)]
    assert graph["users"].to_arrow().to_pydict() == {"id": [1, 2, 3], "score": [7, 8, 9]}


@pytest.mark.parametrize(
    ("more", "data"),
    [
        ('time = "at"', {"price": [5], "time_": [61], "time": [3]}),
        ('time = "time"', {"price": [5], "at": [3], "time": [61]}),
        ("", {"price": [5], "at": [3], "time_": [61]}),
        ('time = "at"\ncolumns = []', {"time": [3]}),
        ('columns = ["price"]', {"price": [5]}),
        ('exclude_columns = ["price", "time"]', {"at": [3]}),
    ],
)
def test_which_columns_become_data(shop, path, caplog, more, data):
    gformat.convert(shop(orders="user,price,time,at / 1,5,61,3", more=more), path)
    assert {name: values[:].tolist() for name, values in gformat.open(path)["orders"].node_data.items()} == data
    assert ("is stored as 'time_'" in caplog.text) == ("time_" in data)


def test_dangling_keys_are_reported_or_refused(shop, run):
    shop(orders="user,price / 2,5 / 9,6 / ,7 / 8,8")
    (warning,) = run("shop.toml --unknown-ids drop").warnings
    assert "'user' is no key of 'users' in 2 of 4 rows, such as 9 at line 3" in warning.replace("'9'", "9")
    refused = run("shop.toml")
    assert refused.graph is None and "orders.csv, line 3: 'user' is no key of 'users' in 2" in refused.messages
    assert "cannot make more" in run("shop.toml --unknown-ids add").messages


def test_a_dry_run_shows_the_keys(shop, run):
    shop(orders="user,price / 2,5 / ,6")
    result = run("shop.toml --dry-run")
    assert re.search(r"key user +user +keys +2 +\(none\)", result.printed)
    assert "('users', 'rev_f2p_user', 'orders')" in result.printed and result.graph is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"users": "id,age / 1,30 / 2,40 / 1,50"}, "users.csv, line 4: the id 1 is listed before, at line 2"),
        ({"users": "id,age / 1,30 / ,40"}, "users.csv, line 3: an id is empty"),
        ({"users": "key,age / 1,30"}, r"the primary_key 'id' does not name one column of .*\['key', 'age'\]"),
        ({"orders": "buyer,price / 1,5"}, "the foreign key 'user' does not name one column"),
        ({"orders": "user,at / 1,2024-01-01 / 2,", "more": 'time = "at"'}, "line 3: the time must be"),
        ({"more": 'time = "at"'}, "the time 'at' does not name one column"),
        ({"more": "time = 1"}, "must be a column's name in quotes"),
        ({"more": 'primary_key = ["user", "price"]'}, "must be one column; leave it out"),
        ({"more": 'exclude_columns = ["prize"]'}, r"exclude_columns of \[tables.orders\] names 'prize'"),
        ({"more": 'pkey = "user"'}, "unknown key 'pkey'"),
        ({"more": "[nodes.users]"}, "both describe one node type"),
        ({"more": "[tables.items]"}, "needs files"),
        ({"more": '[tables.items]\nfiles = "users.csv"\ncolumns = []'}, "none of its columns is kept"),
        ({"more": '[tables.items]\nfiles = "items.npy"'}, "must be Parquet, Arrow or text"),
        ({"more": f'[[edges]]\nrelation = {list(USER)}\nfiles = "orders.csv"'}, "is that of the foreign key 'user'"),
        ({"manifest": MANIFEST.replace('"users" }', '"people" }')}, "refers to 'people', but the tables are"),
        ({"manifest": MANIFEST.replace('"users" }', "1 }")}, "must name a table"),
        ({"manifest": MANIFEST.replace('primary_key = "id"', "")}, "'users', which has no primary_key"),
    ],
)
def test_a_bad_database_is_refused(shop, tmp_path, path, changes, message):
    np.save(tmp_path / "items.npy", np.zeros(3))
    with pytest.raises(gformat.InputError, match=message):
        gformat.convert(shop(**changes), path)
    assert not path.exists()
