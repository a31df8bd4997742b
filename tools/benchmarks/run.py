"""Reruns the benchmarks beside their peers, checks that the results agree, and rewrites docs/performance.md.

It needs Linux, GNU time and shuf, micromamba for two of the peers, 20 GiB of memory and 60 GB of disk. The group
"serving" also needs what builds the C library, and the headers of SQLite.
"""

import argparse
import os
import platform
import re
import sys
import time
import traceback
from importlib.metadata import version
from pathlib import Path

import bench_aggregation
import bench_beyond_memory
import bench_cluster
import bench_conversion
import bench_first_use
import bench_gpu
import bench_growing
import bench_large_graphs
import bench_limits
import bench_opening
import bench_other_loaders
import bench_quantizing
import bench_relations
import bench_reuse
import bench_sampling
import bench_serving
import bench_shapes
import bench_small_graphs
import bench_storage
import bench_tables
import bench_temporal
import bench_texts
import bench_verifying
import bench_walks
import report
from inputs import Inputs

GROUPS = {
    "conversion": bench_conversion.run,
    "tables": bench_tables.run,
    "first-use": bench_first_use.run,
    "growing": bench_growing.run,
    "bounded": bench_large_graphs.bounded,
    "opening": bench_opening.run,
    "verifying": bench_verifying.run,
    "texts": bench_texts.run,
    "serving": bench_serving.run,
    "shapes": bench_shapes.run,
    "loaders": bench_sampling.loaders,
    "sampling": bench_sampling.samplers,
    "temporal": bench_temporal.run,
    "relations": bench_relations.run,
    "walks": bench_walks.run,
    "other-loaders": bench_other_loaders.run,
    "small-graphs": bench_small_graphs.run,
    "aggregation": bench_aggregation.run,
    "gpu": bench_gpu.run,
    "beyond-memory": bench_beyond_memory.run,
    "reuse": bench_reuse.accuracy,
    "size": bench_storage.sizes,
    "quantized": bench_quantizing.sizes,
    "quantized-cora": bench_quantizing.accuracy,
    "traffic": bench_storage.traffic,
    "reordering": bench_storage.reordering,
    "cluster": bench_cluster.run,
    "limits": bench_limits.run,
    "ten-million-graphs": bench_small_graphs.ten_million,
    "billions": bench_large_graphs.billions,
}


def machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "pyarrow", "polars", "torch"))
    cores, name = len(os.sched_getaffinity(0)), cpu[1] if cpu else platform.machine()
    return f"{cores} cores ({name}), {memory:.0f} GiB, Linux, Python {platform.python_version()}; {packages}."


def run_group(name: str, inputs: Inputs) -> None:
    """The page gets the table only when it is whole."""
    rows = []
    for row in GROUPS[name](inputs):
        print(" | ".join(row), flush=True)
        rows.append(row)
    if rows:
        report.put(name, report.table(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"by default all: {', '.join(GROUPS)}")
    parser.add_argument("--data", type=Path, default="build/benchmarks", help="where generated inputs are kept")
    parser.add_argument("--peers", type=Path, default="build/peers", help="where the peers' environments are kept")
    parser.add_argument("--corpus", type=Path, help="a folder with the real graphs, which are otherwise left out")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    args.data.mkdir(parents=True, exist_ok=True)
    inputs = Inputs(args.data.resolve(), args.peers.resolve(), args.corpus)
    groups = args.groups or list(GROUPS)
    failed = []
    for name in groups:
        start = time.perf_counter()
        outcome = "took"
        try:
            run_group(name, inputs)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            outcome = "FAILED after"
        print(f"== {name} {outcome} {time.perf_counter() - start:.0f} s\n", flush=True)
    if groups != ["gpu"]:  # that group may run elsewhere, and names its own machine
        report.put("machine", machine())
    report.draw_chart()
    if failed:
        sys.exit(f"These groups failed, and the page still has their old tables: {' '.join(failed)}")


if __name__ == "__main__":
    main()
