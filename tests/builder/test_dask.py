"""Builds on a real Dask cluster, from and to a bucket."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import dask
import distributed
import fsspec
import pytest

import gformat
from gformat._tasks.engines import start_engine
from gformat._tasks.job import start_job
from gformat._tasks.options import JobOptions
from tests.clusters import Cluster, command, environment, parquet_shards
from tests.servers import s3_bucket

SECRET = "made-up-secret-4711"
INPUTS = {"inputs": "s3://graphs/edges", "node_data": "s3://graphs/nodes"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("cluster"))) as started:
        yield started


@pytest.fixture
def client(cluster):
    for _ in range(3 - sum(process.poll() is None for process in cluster.processes)):  # with the scheduler
        cluster.add_worker()
    with distributed.Client(cluster.address, set_as_default=False, timeout=120) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected


@pytest.fixture
def keys(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with s3_bucket(monkeypatch, parquet_shards(2000, 20_000, 2, 8)) as (options, _):
        bucket = fsspec.filesystem("s3", use_listings_cache=False, **options)
        yield options | {"secret": SECRET}
        assert not [name for name in bucket.find("graphs") if "scratch" in name]
        bucket.rm("graphs", recursive=True)


def assert_as_local(url, keys, **options):
    gformat.convert(output="local.gf", num_partitions=2, storage_options=keys, **INPUTS, **options)
    gformat.convert(url, "from-cluster.gf", storage_options=keys)
    gformat.convert("local.gf", "from-local.gf")
    assert Path("from-cluster.gf").read_bytes() == Path("from-local.gf").read_bytes()


def test_the_command_builds_in_a_bucket_and_two_ranks_train(cluster, client, keys, tmp_path):
    flags = [f"--storage-option={name}={value}" for name, value in keys.items()]
    flags += ["--engine", "dask", "--scheduler", cluster.address, "--parts", "2", "--node-data", INPUTS["node_data"]]
    arguments = [sys.executable, "-m", "gformat", "convert", INPUTS["inputs"], "s3://graphs/out", *flags]
    done = subprocess.run(arguments, env=environment(tmp_path), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "20,000 edges, 2 partitions" in done.stdout
    assert SECRET not in done.stdout + done.stderr
    assert_as_local("s3://graphs/out", keys)
    env = environment(tmp_path) | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    commands = [command("rank", rank, "s3://graphs/out", json.dumps(keys)) for rank in "01"]
    ranks = [subprocess.Popen(each, env=env, stdout=subprocess.PIPE) for each in commands]
    for number, rank in enumerate(ranks):
        seeds, loss = json.loads(rank.communicate()[0])
        assert seeds == 1000
        assert loss < 0.4  # a guess has 0.69
        assert os.path.getsize(f"{number}.gf") < 0.6 * os.path.getsize("local.gf")


def test_tasks_are_sized_from_the_workers(client, tmp_path):
    with start_engine(client, None) as engine:
        with start_job(engine, tmp_path / "g.gf", JobOptions(memory="64G")) as workspace:
            assert workspace.workers == 2
            assert 1 << 30 < 8 * workspace.task_bytes < 0.8 * (2 << 30)
        with pytest.raises(gformat.UsageError, match="a worker has 2048M of memory for 1 tasks"):
            start_job(engine, tmp_path / "g.gf", JobOptions(memory="64G"), batch_memory=2 << 30).__enter__()


def test_a_failed_task_shows_no_secret_and_its_job_resumes(cluster, client, keys, caplog):
    bucket = fsspec.filesystem("s3", use_listings_cache=False, **keys)
    options = {"output": "s3://graphs/g.gf", "num_partitions": 2, "engine": client, "storage_options": keys, **INPUTS}

    def lose_arrays(step, done, total):
        if step == "scatter ids" and not done:
            bucket.rm([name for name in bucket.find("graphs") if name.endswith(".bin")])

    with pytest.raises(gformat.FileError, match="no such object") as caught:
        gformat.convert(progress=lose_arrays, **options)
    assert "no such object" in cluster.logs()
    stored = b"".join(bucket.cat(bucket.find("graphs/g.gf.scratch")).values())
    assert stored
    assert SECRET not in str(caught.value) + caplog.text + cluster.logs() + stored.decode("latin-1")
    gformat.convert(resume=True, **options)
    assert_as_local("s3://graphs/g.gf", keys)


def test_a_killed_worker_costs_only_its_tasks(cluster, client, keys):
    class DiesAtItsFirstPart(distributed.WorkerPlugin):
        """Only the first worker to write a part can make the marker."""

        marker = cluster.folder / "died"

        def setup(self, worker):
            from gformat._builder.assembly import parts

            write_blobs, marker = parts.write_blobs, self.marker

            def dying(*arguments):
                with contextlib.suppress(FileExistsError):
                    marker.touch(exist_ok=False)
                    os._exit(1)
                write_blobs(*arguments)

            parts.write_blobs = dying

    client.register_plugin(DiesAtItsFirstPart(), name="dying")
    options = {"feature_dtype": "float16", "balance": "edges"}
    gformat.convert(output="s3://graphs/out", parts=2, engine=client, storage_options=keys, **INPUTS, **options)
    assert len(client.nthreads()) == 1
    client.unregister_worker_plugin("dying")
    assert_as_local("s3://graphs/out", keys, **options)


def test_workers_that_keep_dying_end_the_job(client, tmp_path):
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        start_engine(client, None) as engine,
        pytest.raises(gformat.TaskError, match="no worker for 1 s"),
        start_job(engine, tmp_path / "g.gf", JobOptions()) as workspace,
    ):
        workspace.map("die", lambda item, spill: os._exit(1), [0])
    assert not os.listdir(tmp_path)


def test_the_scheduler_must_be_named(tmp_path):
    with dask.config.set({"scheduler-address": None}), pytest.raises(gformat.UsageError, match="pass --scheduler"):
        gformat.write(tmp_path / "g.gf", [0], [1], engine="dask")
