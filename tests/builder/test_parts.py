"""`parts=`, and outputs and scratch files at URLs."""

import logging
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import fsspec
import numpy as np
import pytest

import gformat
from gformat._builder.assembly import parts
from gformat._tasks import job, regrouping
from gformat._tasks.memory import Budget
from tests.clusters import parquet_shards
from tests.servers import s3_bucket


@pytest.fixture
def shards(tmp_path, monkeypatch):
    """`convert`, with its inputs filled in."""
    monkeypatch.chdir(tmp_path)
    for name, data in parquet_shards(600, 6000, 3, 8).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(data)
    return lambda output, **options: gformat.convert("edges", output, node_data="nodes", **options)


@pytest.fixture
def store(tmp_path):
    url = f"memory://{tmp_path.name}"
    yield url
    for name in objects(url):
        fsspec.filesystem("memory").rm(name)


def objects(url):
    return fsspec.filesystem("memory").find(url)


def joined(folder, **options):
    gformat.convert(folder, "joined.gf", force=True, **options)
    return Path("joined.gf").read_bytes()


@pytest.mark.parametrize("options", [{}, {"layout": "both", "compress": True, "blobs": {"note": b"hi"}}])
def test_parts_hold_what_one_file_would(shards, options):
    shards("whole.gf", num_partitions=5, **options)
    shards("out", parts=2, num_partitions=5, threads=2, **options)
    gformat.validate("out")
    assert joined("out") == joined("whole.gf")
    first, second = (gformat.open(path) for path in sorted(Path("out").glob("*/part-*.gf")))
    assert len(first.partitions[2].indices) == len(gformat.open("whole.gf").partitions[2].indices)
    with pytest.raises(gformat.MissingPartitionError):
        second.partitions[2].indices  # noqa: B018


def test_errors_of_quantizing_come_back_from_other_processes(shards, caplog):
    shards("whole.gf", num_partitions=3, feature_dtype="qint8")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        shards("out", parts=3, feature_dtype="qint8", engine=pool)
    local, remote = (message for message in caplog.messages if message.startswith("quantized"))
    assert local == remote
    assert joined("out") == joined("whole.gf")


@pytest.mark.parametrize("is_remote", [False, True])
def test_readers_see_the_old_graph_until_the_commit(shards, store, monkeypatch, is_remote):
    out = f"{store}/out" if is_remote else "out"
    files = (lambda: objects(store)) if is_remote else (lambda: [*map(str, Path().glob("out/**/*.*"))])
    write_part, seen = parts._write_part, []

    def failing(part):
        write_part(part)
        if part.path.endswith("1.gf"):
            raise OSError("the disk is gone")
        return []

    def watched(part):
        result = write_part(part)
        seen.append(gformat.open(out).num_edges)
        return result

    monkeypatch.setattr(parts, "_write_part", failing)
    with pytest.raises(OSError, match="disk is gone"):
        shards(out, parts=2)
    assert not files()
    assert not os.path.exists("out")
    monkeypatch.setattr(parts, "_write_part", write_part)
    gformat.write(out, [0, 1, 2], [1, 2, 3], parts=3)
    with pytest.raises(gformat.OutputExistsError):
        shards(out, parts=2)
    monkeypatch.setattr(parts, "_write_part", watched)
    shards(out, parts=2, force=True)
    assert seen == [3, 3]
    assert gformat.open(out).num_edges == 6000
    assert len(files()) == 3


def test_split_and_parts_replace_each_other(shards):
    gformat.write("small.gf", [0, 1], [1, 2], num_partitions=3)
    shards("out", parts=2)
    with pytest.raises(gformat.OutputExistsError):
        gformat.split("small.gf", "out")
    gformat.split("small.gf", "out", force=True)
    assert (gformat.open("out").num_edges, len(os.listdir("out"))) == (2, 3)
    shards("out", parts=2, force=True)
    assert (gformat.open("out").num_edges, len(os.listdir("out"))) == (6000, 2)


def test_bad_parts_are_refused(shards):
    with pytest.raises(gformat.UsageError, match="3 parts need as many partitions"):
        shards("out", parts=3, num_partitions=2)
    with pytest.raises(gformat.UsageError, match="is a file"):
        shards("edges/0.parquet", parts=3, force=True)
    with pytest.raises(gformat.UsageError, match="name a plain path"):
        shards("memory://out*", parts=1)
    shards("out", parts=1)
    Path("out/current-parts.txt").write_text("../other.gf\n")
    with pytest.raises(gformat.FormatError, match="is damaged"):
        gformat.open("out")


def test_convert_split_and_export_write_to_a_bucket(shards, monkeypatch):
    shards("whole.gf", num_partitions=2)
    gformat.export("whole.gf", "edges.csv")
    with s3_bucket(monkeypatch, {}) as (keys, _):
        bucket = fsspec.filesystem("s3", use_listings_cache=False, **keys)
        shards("s3://graphs/g.gf", num_partitions=2, storage_options=keys)
        assert bucket.cat("graphs/g.gf") == Path("whole.gf").read_bytes()
        with pytest.raises(gformat.OutputExistsError):
            shards("s3://graphs/g.gf", storage_options=keys)
        gformat.export("s3://graphs/g.gf", "s3://graphs/edges.csv", storage_options=keys)
        assert bucket.cat("graphs/edges.csv") == Path("edges.csv").read_bytes()
        with pytest.raises(gformat.UsageError, match="another kind of file"):
            shards("s3://graphs/edges.csv", storage_options=keys, force=True)
        assert len(gformat.split("whole.gf", "s3://graphs/split", storage_options=keys)) == 2
        assert joined("s3://graphs/split", storage_options=keys) == joined("whole.gf")
        with pytest.raises(gformat.FileError, match="cannot write s3://absent/g"):
            shards("s3://absent/g.gf", storage_options=keys)


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(job, "plan_memory", lambda *_: Budget(1, 1 << 13, 0))
    monkeypatch.setattr(regrouping, "FAN_IN", 3)


def test_a_job_resumes_from_a_url_and_leaves_nothing_there(shards, store, small_tasks, caplog):
    def interrupt(step, done, total):
        if step == "sort" and done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shards("out.gf", temp_dir=store, progress=interrupt)
    fsspec.filesystem("memory").pipe(max(name for name in objects(store) if name.endswith(".bin")), b"damaged")
    with caplog.at_level(logging.INFO, "gformat"):
        shards("out.gf", temp_dir=store, resume=True)
    assert "finished tasks were skipped" in caplog.text
    assert "is damaged, so its task runs again" in caplog.text
    assert not objects(store)
    shards("local.gf")
    assert Path("out.gf").read_bytes() == Path("local.gf").read_bytes()


@pytest.mark.parametrize("is_sorted", [False, True])
def test_requests_do_not_grow_with_the_square_of_the_input(tmp_path, store, small_tasks, monkeypatch, is_sorted):
    system, reads, counts = type(fsspec.filesystem("memory")), [], []
    cat_file = system.cat_file
    monkeypatch.setattr(system, "cat_file", lambda *args, **keys: reads.append(1) or cat_file(*args, **keys))
    for count in (3000, 24000):
        ends = np.random.default_rng(0).integers(0, 1000, (2, count))
        if is_sorted:
            ends.sort()
        gformat.write(tmp_path / "remote.gf", *ends, temp_dir=store, force=True)
        gformat.write(tmp_path / "local.gf", *ends, force=True)
        assert (tmp_path / "remote.gf").read_bytes() == (tmp_path / "local.gf").read_bytes()
        counts.append(len(reads))
        reads.clear()
    assert 0 < counts[1] < 20 * counts[0]  # the square would be 64 times


@pytest.mark.parametrize(("stored", "expected"), [(1, 3), (5, 5)])
def test_a_file_is_cut_into_at_least_a_partition_for_each_part(path, tmp_path, stored, expected):
    gformat.write(path, np.arange(20), np.arange(20)[::-1], num_partitions=stored)
    gformat.convert(path, tmp_path / "parts", parts=3)
    assert gformat.open(tmp_path / "parts").num_partitions == expected
    assert gformat.diff(path, tmp_path / "parts")["same"]
