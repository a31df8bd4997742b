"""Adding 1% to four times the standard graph, beside converting all of its inputs again."""

from functools import partial

import numpy as np
import standard_graph
from measuring import GFORMAT, in_turns, process
from report import COLUMNS, by_time

import gformat

_TIMES = 4


def _one_percent(folder):
    """New edges with the skew of the old, and 1% of new nodes."""
    count = int(_TIMES * standard_graph.EDGES) // 100
    batches = standard_graph.batches(_TIMES)
    ends = np.hstack([np.array([column.to_numpy() for column in next(batches).columns]) for _ in range(2)])[:, :count]
    random = np.random.default_rng(3)
    ends[0] = random.permutation(ends[0])
    old_nodes = standard_graph.num_nodes(_TIMES)
    ends[0, : old_nodes // 100] = old_nodes + np.arange(old_nodes // 100)
    path = folder / "one-percent.tsv"
    np.savetxt(path, ends.T, fmt="%d", delimiter="\t")
    return path


def _convert(inputs, output):
    output.unlink(missing_ok=True)
    return process(GFORMAT, "convert", *inputs, output)


def run(inputs):
    old, grown, whole = (inputs.data / name for name in ("old.gf", "out.gf", "whole.gf"))
    edges = standard_graph.tsv(inputs.data, _TIMES)
    new = _one_percent(inputs.data)
    _convert([edges], old)
    sides = [partial(_convert, [old, new], grown), partial(_convert, [edges, new], whole)]
    mine, theirs = in_turns(sides, rounds=3, warm_up=0)
    with gformat.open(grown) as first, gformat.open(whole) as second:
        for name in ("indptr", "indices", "edge_ids"):
            assert np.array_equal(getattr(first.csc[0], name), getattr(second.csc[0], name))
    for path in (old, grown, whole):
        path.unlink()
    yield COLUMNS
    yield by_time("Add 1% to 4x the standard graph", mine, "gformat, all inputs again", theirs, memory=True)
