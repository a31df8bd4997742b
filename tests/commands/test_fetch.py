"""Fetching from parts, in few requests, by one process at a time. `container/test_sources.py` has failing servers."""

import errno
import fcntl
import os

import fsspec
import numpy as np
import pytest

import gformat
from gformat._container import transfers
from gformat._files import remote
from tests.servers import serve


@pytest.fixture
def parts(model, path, tmp_path):
    model.write(path, layout="both", original_ids=[f"n{n}" for n in range(60)], blobs={"a": b"1", "b": b"2"})
    return gformat.split(path, tmp_path / "parts", tags={"features": ["x", "attr", "b"]})


@pytest.fixture(params=["folder", "list", "url"])
def source(request, parts, tmp_path):
    memory = fsspec.filesystem("memory")
    memory.pipe({f"/fetched/{part.name}": part.read_bytes() for part in parts})
    yield {"folder": tmp_path / "parts", "list": parts[::-1], "url": "memory://fetched"}[request.param]
    memory.rm("/fetched", recursive=True)


def test_all_parts_become_one_ordinary_file(source, model, path, tmp_path):
    copy = tmp_path / "copy.gf"
    gformat.fetch(source, copy)
    gformat.validate(copy)
    model.check(gformat.open(copy))
    gformat.update(copy, metadata={})
    gformat.convert(copy, copy, force=True)
    assert copy.read_bytes() == path.read_bytes()


def test_a_partition_comes_from_the_part_and_side_file_that_hold_it(source, parts, model, tmp_path):
    copy = tmp_path / "copy.gf"
    gformat.fetch(source, copy, partitions=[2])
    gformat.validate(copy)
    graph = gformat.open(copy)
    assert graph.present_partitions == (2,)
    np.testing.assert_array_equal(graph.node_data["x"][30:45], model.x[30:45])
    model.check_edges(graph.csc[2].edge_ids, src=graph.csc[2].indices, attr=graph.csc[2].edge_data["attr"])
    model.check(gformat.open([copy, *parts[:2], *parts[3:]]))


def test_parts_are_split_again(source, model, tmp_path):
    again = gformat.split(source, tmp_path / "again", groups=2)
    assert [gformat.open(part).present_partitions for part in again] == [(0, 1), (2, 3)]
    model.check(gformat.open(again))


def test_a_copy_without_its_side_file_stays_a_part(parts, model, tmp_path):
    gformat.fetch(parts[:-1], tmp_path / "copy.gf")
    with pytest.raises(gformat.MissingPartitionError, match="features"):
        gformat.open(tmp_path / "copy.gf").node_data["x"][0]
    model.check(gformat.open([tmp_path / "copy.gf", parts[-1]]))


def test_a_partition_that_no_part_has_is_an_error(parts, tmp_path):
    with pytest.raises(gformat.MissingPartitionError, match="partition 2"):
        gformat.fetch(parts[:2], tmp_path / "copy.gf", partitions=[2])
    assert sorted(file.name for file in tmp_path.iterdir()) == ["g.gf", "parts"]


@pytest.mark.parametrize("count", [10, 100])
@pytest.mark.parametrize("options", [{}, {"compress": True, "align": 4096}])
def test_neighbouring_arrays_come_in_one_request(path, tmp_path, count, options):
    gformat.write(path, np.arange(1000), np.arange(1, 1001) % 1000, num_partitions=count, **options)
    with serve(tmp_path) as server:
        gformat.fetch(server.url("g.gf"), tmp_path / "copy.gf")
    assert len(server.requests) <= 4
    gformat.convert(tmp_path / "copy.gf", tmp_path / "again.gf", **options)
    assert (tmp_path / "again.gf").read_bytes() == path.read_bytes()


def test_a_segment_larger_than_a_request_resumes_at_its_first_missing_block(path, tmp_path, monkeypatch):
    values = np.random.default_rng(0).integers(0, 256, (2, 1 << 19), np.uint8)
    gformat.write(path, [0], [1], node_data={"x": values}, compress=True)
    monkeypatch.setattr(transfers, "WINDOW_BYTES", 1 << 17)
    monkeypatch.setattr(remote, "_PAUSES", ())
    with serve(tmp_path) as server:
        server.fault = lambda number: 503 if server.sent > 600_000 else None
        with pytest.raises(gformat.FileError, match="503"):
            gformat.fetch(server.url("g.gf"), tmp_path / "copy.gf", threads=1)
        server.fault = lambda number: None
        gformat.fetch(server.url("g.gf"), tmp_path / "copy.gf")
    assert server.sent < values.nbytes + 20_000
    gformat.validate(tmp_path / "copy.gf")
    np.testing.assert_array_equal(gformat.open(tmp_path / "copy.gf").node_data["x"][:], values)


def test_a_second_fetch_to_one_output_is_refused_and_spoils_nothing(model, path, tmp_path):
    def second(*_):
        with pytest.raises(gformat.UsageError, match="another process"):
            gformat.fetch(path, tmp_path / "copy.gf", partitions=[0])

    gformat.fetch(model.write(path), tmp_path / "copy.gf", progress=second)
    model.check(gformat.open(tmp_path / "copy.gf"))


def test_a_file_system_without_locks_gets_a_warning(model, path, tmp_path, monkeypatch, caplog):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    model.write(path)
    monkeypatch.setattr(fcntl, "flock", unsupported)
    gformat.update(path, metadata={"a": "1"})
    gformat.fetch(path, tmp_path / "copy.gf")
    assert gformat.open(tmp_path / "copy.gf").metadata == {"a": "1"}
    assert caplog.text.count("has no locks") == 2
