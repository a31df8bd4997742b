"""The memory budget: its default, its least, and that a build keeps to it."""

import json
import os
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import gformat
from gformat._cli.main import cli
from gformat._runtime import limits
from gformat._tasks import memory

CONVERT = """
import re, sys, gformat
gformat.convert(sys.argv[1], sys.argv[2], memory=sys.argv[3] or None, threads=2)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_the_whole_process_stays_within_a_bound_that_the_job_would_pass(tmp_path):
    np.save(tmp_path / "edges.npy", np.random.default_rng(0).integers(1 << 20, size=(20_000_000, 2), dtype=np.int32))

    def peak(output, budget):
        command = [sys.executable, "-c", CONVERT, tmp_path / "edges.npy", tmp_path / output, budget]
        return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1024

    assert peak("bounded.gf", "280M") <= 280 < peak("free.gf", "")
    assert (tmp_path / "bounded.gf").read_bytes() == (tmp_path / "free.gf").read_bytes()


def test_a_budget_that_is_too_small_names_the_least(save, path):
    with pytest.raises(gformat.UsageError, match=r"at least \d+M"):
        gformat.convert(save("0 1"), path, memory="20M")


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_ids_with_a_long_common_prefix_stay_within_the_bound(save, path):
    prefix = "p" * 1000
    edges = save("src,dst / " + "\n".join(f"{prefix}{2 * n},{prefix}{2 * n + 1}" for n in range(30_000)))
    done = subprocess.run([sys.executable, "-c", CONVERT, edges, path, "290M"], check=True, capture_output=True)
    assert int(done.stdout) / 1024 <= 290


@pytest.mark.parametrize(("relations", "partitions"), [(1, 1500), (100, 15), (300, 1)])
def test_the_header_is_refused_or_fits_what_was_set_aside(path, monkeypatch, relations, partitions):
    nodes = np.tile(np.arange(partitions), relations)
    edges = pa.table({"src": nodes, "dst": nodes, "relation": np.arange(relations).repeat(partitions)})
    steps = []

    def convert(spare):
        budget = memory.Budget(1, spare * 3 // 32, spare // 4)
        monkeypatch.setattr("gformat._tasks.job.plan_memory", lambda *_: budget)
        gformat.convert(
            edges, path, num_partitions=partitions, force=True, progress=lambda step, *_: steps.append(step)
        )

    with pytest.raises(gformat.UsageError, match=rf"describing {relations} relations? in {partitions:,} part") as error:
        convert(1 << 20)
    assert "write" not in steps
    set_aside, more = re.search(r"holds ([\d.]+) MiB .* by (\d+)M", str(error.value)).groups()
    tracemalloc.start()
    convert((1 + int(more)) << 20)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert float(set_aside) / 2 < peak / 2**20 < float(set_aside) + 1


def test_partitions_without_edges_cost_a_relation_nothing(save, path):
    edges = save("src,dst,relation / " + "\n".join(f"{n},{n * 7},r{n}" for n in range(60)))

    def cost(partitions):
        command = ["convert", str(edges), str(path), "--force", "--num-nodes=20000", f"--num-partitions={partitions}"]
        tracemalloc.start()
        cli(command, standalone_mode=False)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return np.array([peak, path.stat().st_size])

    gformat.convert(edges, path)  # loads the kernels
    per_pair = (cost(20_000) - cost(2000)) / (18_000 * 60)
    assert (per_pair < 2).all()


COMMAND = """
import contextlib, re
from gformat._cli.main import main
with contextlib.suppress(SystemExit):
    main()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def within_300_mib(*words):
    """What a command printed."""
    command = [sys.executable, "-c", COMMAND, *map(str, words), "--memory=300M"]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert int(done.stdout.split()[-1]) / 1024 <= 300
    return done.stdout + done.stderr


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_long_lists_of_what_to_drop_stay_within_the_bound(path, tmp_path):
    src, dst = np.random.default_rng(0).integers(200_000, size=(2, 100_000))
    gformat.convert(pa.table({"src": src, "dst": dst, "relation": src % 100}), path, num_nodes=200_000)
    pq.write_table(pa.table({"src": src, "dst": dst}), tmp_path / "pairs.parquet")
    within_300_mib("convert", path, path, "--force", "--drop-edges", tmp_path / "pairs.parquet")
    assert gformat.open(path).num_edges == 0
    pq.write_table(
        pa.table({"id": np.arange(15_000_000, dtype=np.int32)}), tmp_path / "ids.parquet", use_dictionary=False
    )
    assert "raise the budget" in within_300_mib("convert", path, path, "-f", "--drop-nodes", tmp_path / "ids.parquet")


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_the_nodes_of_many_graphs_are_numbered_within_the_bound(path, tmp_path):
    graphs, src = np.divmod(np.arange(2_500_000, dtype=np.int32), 20)
    pq.write_table(pa.table({"graph_id": graphs, "src": src, "dst": src + 20}), tmp_path / "edges.parquet")
    within_300_mib("convert", tmp_path / "edges.parquet", path)
    assert gformat.open(path).graphs[-1]["edge_index"].tolist() == [list(range(20)), list(range(20, 40))]


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_many_long_categories_stay_within_the_bound(save, path, tmp_path):
    texts = pa.array([f"{number:0>250}" for number in range(400_000)])
    gformat.write(path, [0], [1], num_nodes=len(texts), node_data={"c": texts}, column_type={"c": "category"})
    assert "raise the budget" in within_300_mib("export", path, tmp_path / "nodes.parquet", "--nodes")
    assert "the same graph" in within_300_mib("diff", path, path)
    within_300_mib("update", path, "--node-data", save("id,c / 5,new"), "--missing-ids=keep")
    assert gformat.open(path).node_data["c"][5] == len(texts)


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_a_value_of_64_mib_stays_within_the_bound(path, tmp_path, suffix):
    """The edges are so many that reading them loads Numba."""
    (tmp_path / "edges.txt").write_bytes(b"1000000 1000001\n" * 1_700_000)
    text = "\U0001f600" + "a" * ((64 << 20) - 4)
    nodes = pa.table({"id": [1000001, 1000000], "v": [text, "short"]})
    source = tmp_path / f"nodes.{suffix}"
    pq.write_table(nodes, source) if suffix == "parquet" else feather.write_feather(nodes, source, "uncompressed")
    within_300_mib("convert", tmp_path / "edges.txt", path, "--node-data", source)
    assert gformat.open(path).node_data["v"][:].to_pylist() == ["short", text]


def test_a_long_list_in_parquet_counts_against_the_bound(path, tmp_path):
    def least(size):
        lists = pa.ListArray.from_arrays([0, size], np.zeros(size))
        pq.write_table(pa.table({"id": [0], "v": lists}), tmp_path / "nodes.parquet")
        with pytest.raises(gformat.UsageError, match="too small") as error:
            gformat.convert([(0, 0)], path, node_data=tmp_path / "nodes.parquet", memory="20M")
        return int(re.search(r"at least (\d+)M", str(error.value))[1]) - (limits.resident_bytes() >> 20)

    assert least(1 << 20) > least(1) + 3 * 8


def test_a_long_line_of_json_counts_against_the_bound(save, path):
    def least(size):
        nodes = save(json.dumps({"id": 0, "v": "a" * size}).encode(), "nodes.jsonl")
        with pytest.raises(gformat.UsageError, match="too small") as error:
            gformat.convert([(0, 0)], path, node_data=nodes, memory="20M")
        return int(re.search(r"at least (\d+)M", str(error.value))[1]) - (limits.resident_bytes() >> 20)

    assert least(17 << 20) > least(1) + 2 * 17
