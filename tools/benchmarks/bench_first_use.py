"""What a new container pays for compiling: the same process with an empty kernel cache, and with a full one."""

import sys
import tempfile

import numpy as np
from bench_conversion import convert
from measuring import HERE, process
from report import COLUMNS, by_time

import gformat

_BATCHES = """
import sys, time, torch_geometric
start = time.perf_counter()
from gformat.torch import LinkNeighborLoader, NeighborLoader
next(iter(NeighborLoader(sys.argv[1], [10, 10], batch_size=32)))
next(iter(LinkNeighborLoader(sys.argv[1], [10, 10], batch_size=32, neg_sampling_ratio=1)))
print(time.perf_counter() - start)
"""


def _twice(work, measure):
    with tempfile.TemporaryDirectory() as cache:
        first, second = (measure({"NUMBA_CACHE_DIR": cache}) for _ in range(2))
    return by_time(work, first, "gformat, second use", second)


def run(inputs):
    out, script = inputs.data / "out.gf", inputs.data / "first_batches.py"
    yield COLUMNS
    sources = {"19 edges": HERE.parents[1] / "examples/trade.csv"}
    sources |= {name: path for name, path in inputs.real_graphs().items() if name == "ogbl-ddi"}
    for name, source in sources.items():
        yield _twice(f"Convert {name}", lambda env, source=source: convert(source, out, env=env))
    random = np.random.default_rng(0)
    features = random.random((1000, 64), np.float32)
    gformat.write(out, *random.integers(1000, size=(2, 10_000)), node_data={"x": features}, force=True)
    script.write_text(_BATCHES)
    yield _twice(
        "The first batches of nodes and of links",
        lambda env: {"seconds": float(process(sys.executable, script, out, env=env)["output"])},
    )
