"""Shuffled batches of many small graphs, on one core."""

import sys
import time

import numpy as np
import small_graphs_work as work
from bench_beyond_memory import GIB, disk_rate, leaving_free
from measuring import HERE, evict, in_turns, process, race, worker
from report import COLUMNS, duration, figure, mebibytes

import gformat

_LISTED = 50_000  # PyG's list is shorter than the file, which spares it cache misses
_ATOM_SETS = 200_000


def _write(path, count, dtype):
    return process(sys.executable, HERE / "small_graphs_work.py", path, count, dtype)


def _prepare(inputs):
    import atompack

    paths = [inputs.data / name for name in ("molecules.gf", "atoms.gf", "atoms.atp")]
    if not all(path.exists() for path in paths):
        _write(paths[0], 1_000_000, "int64")
        arrays, energy = work.atoms(_ATOM_SETS)
        graphs = ({name: each[i] for name, each in arrays.items()} | {"energy": energy[i]} for i in range(_ATOM_SETS))
        gformat.write_graphs(paths[1], graphs, belongs_to={"forces": "node"}, force=True)
        database = atompack.Database(str(paths[2]), overwrite=True)
        database.add_arrays_batch(arrays["pos"], arrays["z"], energy=energy, forces=arrays["forces"])
        database.flush()
    return paths


def _check(molecules, atoms, packed):
    """Both sides give the same batch, but for the order of each graph's edges."""
    import atompack
    from torch_geometric.data import Batch

    from gformat.torch import DataLoader

    def contents(batch):
        edges = np.hstack([batch.edge_index.T, batch.edge_attr]).tolist()
        return [each.tolist() for each in (batch.x, batch.y, batch.batch, batch.ptr)], sorted(edges)

    theirs = Batch.from_data_list(work.as_data(work.molecules(256)))
    assert contents(next(iter(DataLoader(molecules, 256)))) == contents(theirs)
    (batch,) = DataLoader(atoms, 3, graphs=[9, 2, 5])
    flat = atompack.Database.open(str(packed)).get_molecules_flat([9, 2, 5])
    for own, name in (("pos", "positions"), ("z", "atomic_numbers"), ("forces", "forces"), ("energy", "energy")):
        assert np.array_equal(batch[own], flat[name])


def _rate(result):
    return result["graphs"] / result["seconds"]


def _row(title, ours, peer, theirs):
    mine, other = (f"{figure(_rate(result))} graphs/s" for result in (ours, theirs))
    return title, mine, peer, other, f"{_rate(ours) / _rate(theirs):.2f}x"


def _side(name, **case):
    return worker(sys.executable, f"small_graphs_work.{name}", 1, pause=0, **case)


def run(inputs):
    molecules, atoms, packed = _prepare(inputs)
    _check(molecules, atoms, packed)
    yield COLUMNS
    for size in (32, 256):
        case = {"count": _LISTED, "batch_size": size, "graphs": 10_000}
        ours = _side("ours", path=molecules, batch_size=size, graphs=200_000)
        from_file, listed, theirs = race(ours, *(_side("on_a_list", side=each, **case) for each in ("gformat", "pyg")))
        yield _row(f"A file, batches of {size}", from_file, "PyG on a list", theirs)
        yield _row(f"The same list, batches of {size}", listed, "PyG on a list", theirs)
    case = {"batch_size": 256, "graphs": 200_000}
    ours, theirs = race(_side("ours", path=atoms, **case), _side("atompack_flat", path=packed, **case))
    yield _row(f"{work.ATOMS} atoms without edges, batches of 256", ours, "atompack's `get_molecules_flat`", theirs)


def _opening(path):
    start = time.perf_counter()
    with gformat.open(path) as graph:
        assert len(graph.graphs)
    return {"seconds": time.perf_counter() - start}


def _limits(result, reads_a_second):
    """Whether the disk or the processor holds up training beyond memory."""
    graphs, seconds, requests = result["graphs"], result["seconds"], result["requests"]
    hits = result["hits"] / (result["hits"] + result["misses"])
    reads = f"{requests / graphs:.1f} reads of {figure(result['bytes_read'] / graphs)} bytes together"
    yield "What a graph takes from the disk there", f"{reads}; the cache has {hits:.0%} of the rows"
    yield f"Of the disk's {figure(reads_a_second)} reads a second", f"{requests / seconds / reads_a_second:.0%}"
    yield "Of the one core's time", f"{result['busy'] / seconds:.0%}"


def ten_million(inputs, count=10_000_000):
    few, many = inputs.data / "thousand.gf", inputs.data / "ten-million.gf"
    try:
        _write(few, 1000, "int8")
        written = _write(many, count, "int8")
        assert written["peak"] <= GIB
        size = many.stat().st_size
        yield f"{count:,} graphs", "Result"
        work = f"Write {mebibytes(size)} from a generator, within 1 GiB"
        yield work, f"{duration(written['seconds'])}, and a peak of {mebibytes(written['peak'])}"
        ours, theirs = in_turns([lambda: _opening(many), lambda: _opening(few)], rounds=101)
        yield "Open", f"{duration(ours['seconds'])}; a thousand graphs take {duration(theirs['seconds'])}"
        case = {"path": many, "batch_size": 256, "graphs": count // 50}
        (mapped,) = race(_side("ours", **case))
        yield "Shuffled batches of 256, where the file fits in memory", f"{figure(_rate(mapped))} graphs/s"
        evict(many)
        reads_a_second = disk_rate(many)
        with leaving_free(size / 4 / GIB):
            (short,) = race(_side("ours", **case), warm_up=12)  # about a quarter of the graphs, which fill the cache
        yield "The same with a quarter of the file's size free, and no options", f"{figure(_rate(short))} graphs/s"
        yield from _limits(short, reads_a_second)
    finally:
        many.unlink(missing_ok=True)
