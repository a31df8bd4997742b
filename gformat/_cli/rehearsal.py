"""Does each common job once, on made-up graphs, so that its kernels are compiled. `gformat compile` runs it."""

from __future__ import annotations

import importlib.util
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

import gformat
from gformat._runtime import kernel_cache
from gformat.sampling import NeighborSampler, random_walks

_NODES = 1 << 17
_EDGES = 1 << 22  # smaller inputs are converted without kernels
_WAYS_TO_SAMPLE: list[dict[str, Any]] = [
    {},
    {"weighted": True},
    {"disjoint": True, "induced": True},
    {"time": "time", "latest": True},
]


def _convert(folder: Path, src: Any, dst: Any) -> None:
    for ids in ((src, dst), (src << 20, dst << 20), (np.char.mod("n%d", src[::2]), np.char.mod("n%d", dst[::2]))):
        unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.table(list(ids), ["src", "dst"]), folder / "edges.csv", unquoted)
        gformat.convert(folder / "edges.csv", folder / "converted.gf", force=True)


def _sample(graph: gformat.Graph) -> None:
    seeds = np.arange(2048)
    for options in _WAYS_TO_SAMPLE:
        sampler = NeighborSampler(graph, [2, 2], **options)
        times = 0.5 if "time" in options else None
        sampler.sample(seeds, times=times)
        sampler.sample_links(seeds, seeds + 1, times=times, negatives=1, check_negatives=True, exclude=True)
    graph.node_data["x"][seeds]
    random_walks(graph, seeds, 2, q=2)


def _load(path: Path) -> None:
    from gformat.torch import NeighborLoader, to_pyg

    sources: list[Any] = [path]
    if importlib.util.find_spec("torch_geometric"):
        sources.append(to_pyg(gformat.open(path)))
    for source in sources:
        next(iter(NeighborLoader(source, [2], batch_size=2048, shuffle=True, subgraph_type="bidirectional")))
        list(NeighborLoader(source, [2], np.arange(16)))  # small batches are drawn together


def _rehearse(folder: Path) -> None:
    random = np.random.default_rng(0)
    src, dst = random.integers(0, _NODES, (2, _EDGES))
    _convert(folder, src, dst)
    data: dict[str, Any] = {"x": random.random((_NODES, 16), np.float32), "time": random.random(_NODES)}
    weights = random.random(_EDGES, np.float32)
    raw, compact = folder / "raw.gf", folder / "compact.gf"
    gformat.write(raw, src, dst, weights=weights, node_data=data, layout="both", num_partitions=2)
    gformat.write(
        compact, src, dst, weights=weights, node_data=data, layout="both", compress=True, feature_dtype="qint8"
    )
    gformat.export(raw, folder / "exported.csv")
    for path, access in ((raw, "mmap"), (raw, "direct"), (compact, "read")):
        with gformat.open(path, access=access) as graph:  # type: ignore[arg-type]
            _sample(graph)
    if importlib.util.find_spec("torch"):
        _load(raw)


if __name__ == "__main__":
    logging.getLogger("gformat").setLevel(logging.ERROR)
    kernel_cache.KernelCache.takes_portable = False
    with tempfile.TemporaryDirectory() as scratch:
        _rehearse(Path(scratch))
