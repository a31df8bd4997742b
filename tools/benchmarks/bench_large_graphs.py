"""Conversion and shuffling within a memory bound."""

import filecmp
import shutil
from functools import partial

import numpy as np
import standard_graph
import xxhash
from bench_conversion import convert
from measuring import GFORMAT, in_turns, process
from report import COLUMNS, by_time, duration, mebibytes

import gformat
from gformat.sampling import NeighborSampler


def _sum_of_lines(path):
    with open(path, "rb") as file:
        return sum(map(xxhash.xxh3_64_intdigest, file))


def bounded(inputs):
    data = inputs.data
    out, free, bound = data / "out.gf", data / "free.gf", ("--memory", "512M")
    source = standard_graph.tsv(data, 4)
    within, unbounded = in_turns([partial(convert, source, out, *bound), partial(convert, source, free)], 3, warm_up=0)
    assert filecmp.cmp(out, free, shallow=False)
    yield COLUMNS
    yield by_time("Convert 4x the size within 512 MiB", within, "gformat, unbounded", unbounded, memory=True)
    tsv, mine, theirs = standard_graph.tsv(data), data / "mine.tsv", data / "theirs.tsv"
    commands = [GFORMAT, "shuffle", tsv, mine, "--seed=1", "--force", *bound], ["shuf", tsv, "-o", theirs]
    ours, shuf = in_turns([partial(process, *command) for command in commands], 3, warm_up=0)
    assert _sum_of_lines(mine) == _sum_of_lines(theirs)
    yield by_time("Shuffle TSV within 512 MiB", ours, "GNU shuf", shuf, memory=True)
    for path in (out, free, mine, theirs):
        path.unlink()


_NODES = 1 << 24
_SHARDS = 33
_REPEATS = 4  # each shard is named so often, which spares the disk
_EDGES = _NODES * _SHARDS * _REPEATS


def _neighbor(node, k):
    return (node * 40_503 + k * (k + 1) * 977) % _NODES


def billions(inputs):
    """Shard k has an edge from `_neighbor(node, k)` to each node, so any row can be checked."""
    shutil.rmtree(inputs.data / "large", ignore_errors=True)  # that of "beyond-memory": this group needs the room
    (folder := inputs.data / "billions").mkdir(exist_ok=True)
    try:
        nodes = np.random.default_rng(0).permutation(_NODES)
        for k in range(_SHARDS):
            np.save(folder / f"edges-{k:03}.npy", np.stack([_neighbor(nodes, k), nodes], 1).astype(np.int32))
        out = folder / "out.gf"
        built = process(
            GFORMAT, "convert", *[folder / "edges-*.npy"] * _REPEATS, out, "--no-edge-ids", "--memory=4G", "-f"
        )
        checked = process(GFORMAT, "validate", out)
        with gformat.open(out) as g:
            seeds = np.arange(_NODES - 200_000, _NODES, 97)
            assert g.num_edges == _EDGES and g.csc[0].indptr[seeds[0]] > 1 << 31
            batch = NeighborSampler(g, [15]).sample(seeds, rng_seed=0)
            src, dst = batch.nodes[batch.src], batch.nodes[batch.dst]
            assert np.array_equal(dst, seeds.repeat(15))
            assert (_neighbor(dst[:, None], np.arange(_SHARDS)) == src[:, None]).any(1).all()
        yield f"{_EDGES:,} edges in one partition", "Time", "Peak memory"
        work = f"Convert `.npy` shards within 4 GiB, to {out.stat().st_size / 1e9:.1f} GB"
        yield work, duration(built["seconds"]), mebibytes(built["peak"])
        yield "Validate", duration(checked["seconds"]), mebibytes(checked["peak"])
    finally:
        shutil.rmtree(folder)
