"""Opening a file and reading a row, in a new process whose imports are not timed; and `inspect`, whole."""

import sys
from functools import partial

import numpy as np
from measuring import GFORMAT, in_turns, process
from report import COLUMNS, by_time
from safetensors.numpy import save_file
from shared_work import load

import gformat

_SCRIPT = "import time, numpy as np; {}; t = time.perf_counter(); {}; print(time.perf_counter() - t, row.tolist())"
_SIDES = {
    "gformat": ("from gformat import open", "row = open('{0}/{2}.gf').in_neighbors({1}).copy()"),
    "np.load, mapped": (
        "import mmap",
        "p, i = (np.load(f'{0}/{{n}}.npy', 'r') for n in ('indptr', 'indices')); row = np.array(i[p[{1}]:p[{1} + 1]])",
    ),
    "safetensors": (
        "from safetensors import safe_open",
        "f = safe_open('{0}/csc.safetensors', 'np'); a, b = f.get_slice('indptr')[{1}:{1} + 2].tolist(); "
        "row = f.get_slice('indices')[a:b]",
    ),
}


def read_row(side, folder, node, name):
    imports, code = _SIDES[side]
    script = folder / "read_row.py"  # with `-c`, the package in the current folder would be imported
    script.write_text(_SCRIPT.format(imports, code.format(folder, node, name)))
    seconds, row = process(sys.executable, script)["output"].split(" ", 1)
    return {"seconds": float(seconds), "row": row}


def prepare(inputs):
    """The folder with every side's files, and the node to read."""
    folder = inputs.prepared("standard")
    indptr, indices, seeds, ends = load(folder, "indptr", "indices", "seeds", "ends")
    save_file({"indptr": indptr, "indices": indices}, folder / "csc.safetensors")
    for name, options in {"bare": {"num_partitions": 8, "edge_ids": False}, "many": {"num_partitions": 10_000}}.items():
        gformat.write(folder / f"{name}.gf", *ends, num_nodes=len(indptr) - 1, force=True, **options)
    return folder, int(np.max(seeds))


def run(inputs):
    folder, node = prepare(inputs)
    sides = [partial(read_row, side, folder, node, "bare") for side in _SIDES]
    sides += [partial(read_row, "gformat", folder, node, name) for name in ("graph", "many")]
    ours, mapped, safe, full, many = results = in_turns(sides, 15)
    assert len({result["row"] for result in results}) == 1
    yield COLUMNS
    yield by_time("Open and read a row", ours, "np.load, mapped", mapped)
    yield by_time("Open and read a row", ours, "safetensors", safe)
    yield by_time("With ids, weights and features: open and read", full, "np.load, mapped", mapped)
    yield by_time("Open and read a row of 10,000 partitions", many, "gformat, 8 partitions", ours)
    commands = [GFORMAT, "inspect", folder / "graph.gf"], [sys.executable, "-c", "import numpy"]
    inspect, numpy = in_turns([partial(process, *command) for command in commands], 15)
    yield by_time("`gformat inspect`", inspect, "limit: importing NumPy", numpy)
