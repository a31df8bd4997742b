"""Bounded, resumed and distributed builds give the bytes of a plain one."""

import importlib.util
import logging
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat
from gformat._formats.text import rows
from gformat._tasks import memory, sorting, workspace

OPTIONS = {"num_partitions": 3, "layout": "both"}


class Job(NamedTuple):
    edges: Path
    table: Path
    expected: bytes


@pytest.fixture(params=["", "n"], ids=["integers", "text"])
def job(request, save, tmp_path):
    """An edge list with one very long row, a node table, and the file that a plain build makes of them."""
    rng, prefix = np.random.default_rng(0), request.param
    src, dst = rng.integers(0, 3000, (2, 30_000))
    src[:3000], dst[::2] = np.arange(3000), 7
    edges = save(
        "src,dst,weight,time / " + "\n".join(f"{prefix}{s},{prefix}{d},{s % 7}.5,{d % 9}" for s, d in zip(src, dst))
    )
    table = save("id,size,kind / " + "\n".join(f"{prefix}{n},{n},k{n % 5}" for n in rng.permutation(3000)), "nodes.csv")
    gformat.convert(edges, tmp_path / "plain.gf", node_data=table, **OPTIONS)
    return Job(edges, table, (tmp_path / "plain.gf").read_bytes())


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(memory, "MAX_TASK_BYTES", 100_000)
    monkeypatch.setattr(sorting, "ONE_BUCKET", 100)
    monkeypatch.setattr(rows, "PIECE_BYTES", 50_000)


def scratch(folder):
    return list(folder.glob(".*scratch"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"merge": "sum", "undirected": True},
        {"row_order": "time", "balance": "edges"},
        {"reorder": "locality", "compress": True},
    ],
    ids=lambda options: "-".join(options),
)
def test_spilled_buckets_and_a_row_larger_than_a_task(job, path, request, options):
    edges, table, _ = job
    gformat.convert(edges, path, node_data=table, **OPTIONS, **options)
    expected = path.read_bytes()
    request.getfixturevalue("small_tasks")
    gformat.convert(edges, path, node_data=table, force=True, resume=True, **OPTIONS, **options)
    assert path.read_bytes() == expected
    assert not scratch(path.parent)


def test_export_and_repartitioning_in_small_tasks(job, tmp_path, path, small_tasks):
    gformat.export(tmp_path / "plain.gf", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().replace('"', "") == job.edges.read_text()
    gformat.convert(tmp_path / "plain.gf", path, resume=True, num_partitions=5)
    gformat.convert(path, path, resume=True, force=True, **OPTIONS)
    assert path.read_bytes() == job.expected


def stop_after(calls):
    def progress(step, done, total):
        seen.append(step)
        if len(seen) == calls:
            raise KeyboardInterrupt

    seen = []
    return progress, seen


def test_a_build_stopped_anywhere_resumes(job, path, small_tasks, monkeypatch):
    edges, table, expected = job
    options = OPTIONS | {"node_data": table, "resume": True, "threads": 1}
    progress, whole = stop_after(0)
    gformat.convert(edges, path, progress=progress, **options)
    ran, counts, run = [], [], workspace._run_on_disk
    monkeypatch.setattr(workspace, "_run_on_disk", lambda task: (ran.append(1), run(task))[1])
    for calls in range(1, len(whole), len(whole) // 5):
        path.unlink()
        with pytest.raises(KeyboardInterrupt):
            gformat.convert(edges, path, progress=stop_after(calls)[0], **options)
        assert not path.exists()
        ran.clear()
        gformat.convert(edges, path, **options)
        counts.append(len(ran))
        assert path.read_bytes() == expected
    assert counts == sorted(counts, reverse=True)
    assert counts[-1] < counts[0] / 2
    assert not scratch(path.parent)


@pytest.fixture
def ragged_job(tmp_path):
    """Edges and nodes with texts and lists, some longer than a task, and the file that a plain build makes."""
    rng = np.random.default_rng(0)

    def table(name, **ids):
        sizes = [*rng.choice([0, 3, 100], 49), 15_000]
        texts = [f"{row}é" * size for row, size in enumerate(sizes)]
        lists = [rng.integers(1000, size=size) for size in sizes]
        pq.write_table(pa.table({**ids, "body": texts, "tokens": lists}), tmp_path / name, row_group_size=20)
        return tmp_path / name

    edges = table("edges.parquet", src=rng.permutation(50), dst=rng.integers(50, size=50))
    nodes = table("nodes.parquet", id=rng.permutation(50))
    gformat.convert(edges, tmp_path / "plain.gf", node_data=nodes, **OPTIONS)
    assert (
        gformat.open(tmp_path / "plain.gf").edge_data["body"][:].to_pylist() == pq.read_table(edges)["body"].to_pylist()
    )
    return Job(edges, nodes, (tmp_path / "plain.gf").read_bytes())


def test_a_build_of_ragged_columns_resumes(ragged_job, path, small_tasks, caplog):
    options = OPTIONS | {"node_data": ragged_job.table, "resume": True, "threads": 1}
    progress, whole = stop_after(0)
    gformat.convert(ragged_job.edges, path, progress=progress, **options)
    gathering = [number for number, step in enumerate(whole, 1) if step == "gather"]
    for calls in (gathering[0] // 2, gathering[len(gathering) // 2], len(whole)):
        path.unlink()
        with pytest.raises(KeyboardInterrupt):
            gformat.convert(ragged_job.edges, path, progress=stop_after(calls)[0], **options)
        caplog.clear()
        with caplog.at_level(logging.INFO, "gformat"):
            gformat.convert(ragged_job.edges, path, **options)
        assert "finished tasks were skipped" in caplog.text
        assert path.read_bytes() == ragged_job.expected


def stop_in(name):
    def progress(step, done, total):
        if step == name and done == total // 2:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(("before", "after"), [(3, 1), (1, 3)])
def test_a_build_resumes_with_other_workers(job, path, small_tasks, caplog, before, after):
    options = {"resume": True, "force": True}
    gformat.convert(job.edges, path)
    expected = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), ThreadPoolExecutor(before) as pool:
        gformat.convert(job.edges, path, engine=pool, progress=stop_in("scatter"), **options)
    with ThreadPoolExecutor(after) as pool, caplog.at_level(logging.INFO, "gformat"):
        gformat.convert(job.edges, path, engine=pool, **options)
    assert "finished tasks were skipped" in caplog.text
    assert path.read_bytes() == expected


@pytest.mark.parametrize("step", ["renumber", "sort"])
@pytest.mark.parametrize("rooms", [(0, 1 << 30), (1 << 30, 0), (700_000, 700_000)], ids=str)
def test_a_reordering_resumes_with_other_memory(job, path, small_tasks, monkeypatch, caplog, rooms, step):
    def convert(room, **options):
        monkeypatch.setattr("gformat._tasks.job.plan_memory", lambda *_: memory.Budget(1, 100_000, room))
        gformat.convert(job.edges, path, reorder="degree", force=True, **options)
        return path.read_bytes()

    expected = convert(1 << 30)
    with pytest.raises(KeyboardInterrupt):
        convert(rooms[0], resume=rooms[0] > 1 << 20, progress=stop_in(step))
    with caplog.at_level(logging.INFO, "gformat"):
        assert convert(rooms[1], resume=True) == expected
    assert "finished tasks were skipped" in caplog.text


def test_tasks_that_were_cut_otherwise_are_never_reused(job, path, small_tasks, monkeypatch):
    options = OPTIONS | {"node_data": job.table, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        gformat.convert(job.edges, path, progress=stop_in("scatter"), **options)
    monkeypatch.setattr(sorting, "ONE_BUCKET", 2000)
    with pytest.raises(gformat.UsageError, match="cannot be resumed"):
        gformat.convert(job.edges, path, **options)
    gformat.convert(job.edges, path, **options)
    assert path.read_bytes() == job.expected


def test_bounds_that_declare_the_nodes_start_afresh(save, path, caplog):
    edges = save("0 1 / 1 99999 / 99999 0")
    with pytest.raises(KeyboardInterrupt):
        gformat.convert(edges, path, resume=True, progress=stop_in("sort"))
    gformat.convert(edges, path, resume=True, bounds=[0, 5, 100_000])
    assert "have changed since the interrupted run" in caplog.text
    assert gformat.open(path).in_neighbors(0).tolist() == [99_999]


def test_a_changed_input_starts_afresh(job, path, small_tasks, caplog):
    edges = job.edges
    with pytest.raises(KeyboardInterrupt), caplog.at_level(logging.INFO, "gformat"):
        gformat.convert(edges, path, resume=True, progress=stop_after(12)[0])
    assert str(scratch(path.parent)[0]) in caplog.text
    edges.write_text(edges.read_text().replace(",6.5,", ",5.5,"))
    gformat.convert(edges, path, resume=True)
    assert "have changed since the interrupted run" in caplog.text
    assert gformat.open(path).edges().weights.max() == 5.5


def killed_build(job, path, calls):
    memory.MAX_TASK_BYTES, rows.PIECE_BYTES, seen = 100_000, 50_000, []

    def progress(*step):
        seen.append(step)
        if len(seen) == calls:
            os.kill(os.getpid(), signal.SIGKILL)

    gformat.convert(job.edges, path, node_data=job.table, resume=True, progress=progress, **OPTIONS)


def test_a_killed_build_resumes(job, path):
    for calls, code in (15, -signal.SIGKILL), (25, -signal.SIGKILL), (0, 0):
        assert not path.exists()
        process = multiprocessing.get_context("fork").Process(target=killed_build, args=(job, path, calls))
        process.start()
        process.join()
        assert process.exitcode == code
    assert path.read_bytes() == job.expected


def die_with_forked_workers(edges, path, done):
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))

    def progress(step, *_):
        if step == "sort":
            done.put(pool.submit(os.getpid).result())
            os._exit(1)

    gformat.convert(edges, path, engine=pool, progress=progress)


def test_a_worker_that_outlives_its_job_does_not_keep_the_lock(save, path, small_tasks, caplog):
    edges = save("0 1 / 1 2")
    context = multiprocessing.get_context("fork")
    done = context.SimpleQueue()
    job = context.Process(target=die_with_forked_workers, args=(edges, path, done))
    job.start()
    worker = done.get()
    try:
        while job.is_alive():  # `join` would wait for the worker too, which has inherited its pipe
            job.join(0.01)
        with caplog.at_level("INFO", "gformat"):
            gformat.convert(edges, path, resume=True)
    finally:
        os.kill(worker, signal.SIGKILL)
    assert "finished tasks were skipped" in caplog.text
    assert gformat.open(path).num_edges == 2


def test_any_executor(job, path, small_tasks):
    with (
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool,
        mock.patch.object(pool, "submit", wraps=pool.submit) as submit,
    ):
        gformat.convert(job.edges, path, node_data=job.table, engine=pool, **OPTIONS)
    assert submit.call_count > 1
    assert path.read_bytes() == job.expected


def mpi(*arguments):
    launcher = shutil.which("mpiexec", path=Path(sys.executable).parent)
    if not (launcher and importlib.util.find_spec("mpi4py")):
        pytest.skip("needs mpi4py and mpich")
    loopback = {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    command = [launcher, "-launcher", "fork", "-iface", "lo", "-n", "3", sys.executable, "-m", "gformat", *arguments]
    return subprocess.run(
        [*command, "--engine", "mpi"], env=os.environ | loopback, capture_output=True, text=True, timeout=180
    )


def test_mpi_build(job, path):
    done = mpi("convert", job.edges, path, "--node-data", job.table, "--num-partitions", "3", "--layout", "both")
    assert done.returncode == 0, done.stderr
    assert path.read_bytes() == job.expected


def test_mpi_ranks_write_parts_with_ragged_columns(ragged_job, tmp_path, path):
    edges, table, _ = ragged_job
    flags = ["--node-data", table, "--num-partitions", "3", "--layout", "both", "--parts", "2"]
    done = mpi("convert", edges, tmp_path / "parts", *flags)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("parts/*/part-*.gf"))) == 2
    gformat.validate(tmp_path / "parts")
    gformat.convert(tmp_path / "parts", path)
    gformat.convert(tmp_path / "plain.gf", tmp_path / "copy.gf")
    assert path.read_bytes() == (tmp_path / "copy.gf").read_bytes()


def test_mpi_shuffle_and_a_failing_task(save, tmp_path, path):
    source = save("\n".join(f"{n} 1" for n in range(100_000)) + " / 1 2 3")
    gformat.shuffle(source, tmp_path / "local.txt", seed=3)
    assert mpi("shuffle", source, tmp_path / "mpi.txt", "--seed", "3").returncode == 0
    assert (tmp_path / "mpi.txt").read_bytes() == (tmp_path / "local.txt").read_bytes()
    done = mpi("convert", source, path)
    assert done.returncode != 0
    assert "line 100001" in done.stderr
    assert "Traceback" not in done.stderr
