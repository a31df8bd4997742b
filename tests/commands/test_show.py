"""`show`, against the tables and models that a file was made from."""

import pytest

import gformat
from conformance.run import SUITE
from gformat._commands import incidence, show
from tests.graphs import random_model, write_papers, write_people
from tests.servers import serve


def test_a_node_with_data_of_every_kind(path):
    write_people(path, num_partitions=2)
    node = gformat.show(path, "bo", limit=2)
    incoming, outgoing = node.pop("edges")
    data = {"city": "Rome", "born": "1969-12-31T00:00:00.000000Z", "x": [2, 3], "active": False}
    assert node == {"id": "bo", "node_type": "node", "node": 1, "partition": 0, "data": data}
    assert (incoming["relation"], incoming["direction"], incoming["degree"]) == (["node", "edge", "node"], "in", 3)
    assert incoming["neighbors"] == [
        {"id": "ann", "weight": 2, "data": {"time": "1969-12-31T00:00:00.000000Z", "kind": None}},
        {"id": "cy", "weight": 0.5, "data": {"time": "2024-03-01T09:30:00.000000Z", "kind": "call"}},
    ]
    assert (outgoing["degree"], outgoing["neighbors"][0]["weight"]) == (1, -1)
    assert gformat.show(path, "cy")["data"] == {"city": None, "born": None, "x": [4, 5], "active": True}


@pytest.mark.parametrize("options", [{"layout": "csc"}, {"layout": "csr", "indptr": "sparse"}, {"layout": "both"}])
def test_both_directions_whatever_is_stored(model, path, monkeypatch, options):
    monkeypatch.setattr(incidence, "WINDOW", 7)
    model.write(path, **options)
    for node in (0, 17, 59):
        incoming, outgoing = gformat.show(path, str(node), limit=12)["edges"]
        for entry, own, other in ((incoming, model.dst, model.src), (outgoing, model.src, model.dst)):
            expected = sorted(other[own == node])
            assert entry["degree"] == len(expected)
            assert [neighbor["id"] for neighbor in entry["neighbors"]] == expected[:12]


def test_a_url_is_read_in_few_bytes(path, monkeypatch):
    monkeypatch.setitem(show._SCANNED_UNASKED, "remote", 1000)
    model = random_model(num_nodes=100_000, num_edges=500_000)
    model.write(path)
    with serve(path.parent) as server:
        incoming, outgoing = gformat.show(server.url(path.name), 5)["edges"]
        assert server.sent < path.stat().st_size / 3  # whole blocks are fetched, for their checksums
        assert (incoming["degree"], outgoing["degree"]) == ((model.dst == 5).sum(), None)
        assert (
            gformat.show(server.url(path.name), 5, scan=True, limit=0)["edges"][1]["degree"] == (model.src == 5).sum()
        )


def test_a_part_tells_what_it_has(path, tmp_path):
    write_people(path, num_partitions=2)
    first_part = gformat.split(path, tmp_path / "parts")[0]
    incoming, outgoing = gformat.show(first_part, "bo")["edges"]
    assert [neighbor["id"] for neighbor in incoming["neighbors"]] == ["ann", None, None]
    assert outgoing["degree"] is None


def test_the_node_type_is_found_where_that_is_clear(path):
    write_papers(path)
    assert gformat.show(path, 35)["node_type"] == "paper"
    assert [entry["direction"] for entry in gformat.show(path, 3, node_type="author")["edges"]] == ["out", "in"]
    with pytest.raises(gformat.UsageError, match="--node-type"):
        gformat.show(path, 3)
    with pytest.raises(gformat.NotFoundError, match="no author with the id 35"):
        gformat.show(path, 35, node_type="author")


def test_a_retired_node_is_not_found():
    with pytest.raises(gformat.NotFoundError):
        gformat.show(SUITE / "valid/retired-numbers.gf", 4)
