"""What quantized features save and cost: bytes, error, the speed of a gather, and GraphSAGE's accuracy on Cora."""

import logging
import sys
import time
from pathlib import Path

import numpy as np
from measuring import in_turns
from report import duration

import gformat

DTYPES = ("float32", "qint8", "qint4")
CORA = "planetoid_cora.npz"  # Planetoid's split, with the arrays edges, x, y, train_mask and test_mask


def _write(path, ends, data, dtype, **options):
    logging.getLogger("gformat").setLevel(logging.ERROR)
    gformat.write(path, *ends, num_nodes=len(data["x"]), node_data=data, feature_dtype=dtype, force=True, **options)
    return gformat.open(path)


def _relative_error(graph, x):
    error = graph.node_data["x"][:] - x
    return f"{np.sqrt(np.mean(error**2, dtype=np.float64)) / x.std(dtype=np.float64):.2%}"


def sizes(inputs, count=1 << 20):
    """128 normal features a node, and a gather of as many rows as a sampled batch has. The files are in memory."""
    random = np.random.default_rng(0)
    x = random.standard_normal((count, 128), np.float32)
    nodes = random.integers(count, size=150_000)
    paths = [inputs.data / f"{dtype}.gf" for dtype in DTYPES]
    graphs = []
    writing = []
    for path, dtype in zip(paths, DTYPES):
        _write(path, ([0], [0]), {"x": x[:10]}, dtype).close()  # loads the kernels
        start = time.process_time()
        graphs.append(_write(path, ([0], [0]), {"x": x}, dtype, num_partitions=8))
        writing.append(time.process_time() - start)

    def gather(graph):
        start = time.process_time()
        graph.node_data["x"][nodes]
        return {"seconds": time.process_time() - start}

    gathering = in_turns([lambda graph=graph: gather(graph) for graph in graphs], rounds=15)
    yield "Features", "File size", "Error over the deviation", "Writing, CPU time", "Gathering 150,000 rows"
    for dtype, path, graph, written, gathered in zip(DTYPES, paths, graphs, writing, gathering):
        share = path.stat().st_size / paths[0].stat().st_size
        yield dtype, f"{share:.1%}", _relative_error(graph, x), duration(written), duration(gathered["seconds"])
    for path in paths:
        path.unlink()


def accuracy(inputs, seeds=10):
    """Cora's words are 0 or 1, which quantizing keeps exactly, so its principal components stand in for them."""
    if not inputs.corpus:
        return
    sys.path.append(str(Path(__file__).parents[2] / "examples"))
    from node_classification import train

    cora = dict(np.load(inputs.corpus / CORA))
    ends = cora.pop("edges")
    words = (cora["x"] != 0).astype(np.float32)
    centred = words - words.mean(axis=0)
    x = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -128:]
    path = inputs.data / "out.gf"
    yield "Stored as", "Error over the deviation", f"Cora's test accuracy, {seeds} seeds"
    for dtype in DTYPES:
        with _write(path, ends, cora | {"x": x}, dtype) as graph:
            found = 100 * np.array([train(graph, epochs=30, seed=seed) for seed in range(seeds)])
            yield dtype, _relative_error(graph, x), f"{found.mean():.1f}% ± {found.std(ddof=1):.1f}"
