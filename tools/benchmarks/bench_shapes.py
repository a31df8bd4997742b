"""The loaders against PyG's on pyg-lib, on many shapes of work, from a `Data` and from a file."""

import os
import statistics
import sys
from contextlib import ExitStack

from measuring import in_turns, worker
from report import duration
from shapes_work import CASES, ROUNDS, data_of

_PAUSE = 0  # on one core, no side leaves threads spinning


def prepare(data):
    """A folder with each graph as a file, written with no options."""
    from gformat.torch import from_pyg

    folder = data / "shapes"
    folder.mkdir(exist_ok=True)
    for graph in {case.graph for case in CASES.values()}:
        if not (folder / f"{graph}.gf").exists():
            from_pyg(data_of(graph), folder / f"{graph}.gf")
    return folder


def run(inputs):
    names = [name for name in CASES if os.environ.get("SHAPES", "") in name]
    sides = [
        (inputs.python_of("pyglib"), {"package": "torch_geometric.loader"}),
        (sys.executable, {"package": "gformat.torch"}),
        (sys.executable, {"package": "gformat.torch", "folder": prepare(inputs.data)}),
    ]
    yield "Graph; batch; fanouts", "PyG", "From a `Data`", "Ratio", "From a file", "Ratio"
    ratios = []
    with ExitStack() as stack:
        workers = [
            stack.enter_context(worker(python, "shapes_work.all_cases", 1, pause=_PAUSE, names=names, **arguments))
            for python, arguments in sides
        ]
        for name in names:
            theirs, *ours = in_turns(workers, ROUNDS - 1)
            row = [name, duration(theirs["seconds"])]
            for each in ours:
                assert abs(each["edges"] / theirs["edges"] - 1) < 0.1, (name, each, theirs)
                row += [duration(each["seconds"]), f"{theirs['seconds'] / each['seconds']:.2f}x"]
            ratios.append([theirs["seconds"] / each["seconds"] for each in ours])
            yield tuple(row)
    of_data, of_file = (f"**{statistics.geometric_mean(each):.2f}x**" for each in zip(*ratios))
    yield "**Geometric mean**", "", "", of_data, "", of_file
