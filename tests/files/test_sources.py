"""Maps, plain reads, HTTP and S3 give the same graph."""

import pickle

import numpy as np
import pytest

import gformat
from gformat._files import remote
from tests.graphs import random_model
from tests.servers import s3_bucket, serve


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "_PAUSES", (0, 0, 0))
    with serve(tmp_path) as running:
        yield running


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("kind", ["mmap", "read", "http"])
def test_every_source_keeps_the_same_contract(model, path, server, kind, compress):
    model.write(path, compress=compress)
    where, options = (server.url("g.gf"), {}) if kind == "http" else (path, {"access": kind})
    graph = gformat.open(where, **options)
    for advice in ("random", "sequential", "prefetch", "normal"):
        graph.advise(advice)
    model.check(graph)
    model.check(pickle.loads(pickle.dumps(graph)))
    batch = gformat.sampling.NeighborSampler(graph, [-1]).sample([3], 0)
    assert sorted(batch.edge_ids) == np.flatnonzero(model.dst == 3).tolist()
    path.unlink()
    with pytest.raises(gformat.MissingFileError):
        gformat.open(where, **options)


def test_opening_takes_at_most_three_requests(path, server):
    gformat.write(path, [0], [1], num_nodes=5000, num_partitions=5000)
    assert gformat.open(server.url("g.gf")).num_partitions == 5000
    assert len(server.requests) <= 3


def test_fetching_one_partition_of_eighty_moves_little_else(path, tmp_path, server):
    rng = np.random.default_rng(0)
    gformat.write(path, *rng.integers(0, 80_000, (2, 3_000_000)), num_partitions=80)
    gformat.fetch(server.url("g.gf"), tmp_path / "part.gf", partitions=[3])
    gformat.validate(tmp_path / "part.gf")
    part, whole = gformat.open(tmp_path / "part.gf"), gformat.open(path)
    assert part.present_partitions == (3,)
    np.testing.assert_array_equal(part.partitions[3].indices, whole.partitions[3].indices)
    assert server.sent <= 1.1 * (tmp_path / "part.gf").stat().st_size + 32_000


def test_fetch_retries_passing_faults(model, path, tmp_path, server):
    model.write(path)
    server.fault = lambda number: [None, 503, None, "cut"][number % 4]
    gformat.fetch(server.url("g.gf"), tmp_path / "copy.gf", threads=1)
    assert len(server.requests) > 4, "the fetch did not meet both faults"
    model.check(gformat.open(tmp_path / "copy.gf"))


def test_fetch_resumes_and_notices_a_changed_file(path, tmp_path, server):
    copy, features = tmp_path / "copy.gf", np.random.default_rng(0).random((40, 100_000))

    def interrupted_fetch():
        server.sent, server.fault = 0, lambda number: 503 if server.sent > 12_000_000 else None
        with pytest.raises(gformat.FileError, match="503"):
            gformat.fetch(server.url("g.gf"), copy, threads=1)
        assert not copy.exists()
        server.sent, server.fault = 0, lambda number: None

    for change in (0, 1):
        gformat.write(path, [0], [1], node_data={"x": features}, num_partitions=8, force=True)
        interrupted_fetch()
        gformat.write(path, [0], [1], node_data={"x": features + change}, num_partitions=8, force=True)
        gformat.fetch(server.url("g.gf"), copy)
        np.testing.assert_array_equal(gformat.open(copy).node_data["x"][:], features + change)
        assert (server.sent > 30_000_000) == bool(change)
        copy.unlink()
    assert list(tmp_path.iterdir()) == [path]


def test_damage_on_the_server_is_never_fetched(model, path, tmp_path, server):
    path.write_bytes(model.write(path).read_bytes().replace(model.x[5].tobytes(), bytes(12)))
    with pytest.raises(gformat.FormatError, match="checksum"):
        gformat.fetch(server.url("g.gf"), tmp_path / "copy.gf")
    assert not (tmp_path / "copy.gf").exists()


def test_a_server_without_ranges_is_refused(path, server):
    random_model(5000, 50_000).write(path)
    server.fault = lambda number: "whole"
    with pytest.raises(gformat.FileError, match="ignores range requests"):
        gformat.open(server.url("g.gf")).edges()


def test_s3(model, path, tmp_path, monkeypatch):
    files = {"g.gf": model.write(path).read_bytes(), "e.csv": b"a,b\nb,c\n"}
    with s3_bucket(monkeypatch, files) as (options, requests):
        graph = gformat.open("s3://graphs/g.gf", storage_options=options)
        assert 0 < len(requests) <= 3
        model.check(graph)
        gformat.fetch("s3://graphs/g.gf", tmp_path / "part.gf", partitions=[1], storage_options=options)
        assert gformat.open(tmp_path / "part.gf").node_data["x"][20].tolist() == model.x[20].tolist()
        gformat.convert("s3://graphs/e.csv", path, force=True, storage_options=options)
        assert gformat.open(path).num_edges == 2
