"""One node, or one id, gives what a list of them gives."""

import numpy as np
import pytest

import gformat

COUNT = 9000  # more than the ids that a search keeps
BOUNDS = [0, 10, 10, 5000, COUNT]


@pytest.mark.parametrize("as_id", [lambda n: f"né{n}", lambda n: 7 * n - 100], ids=["text", "integer"])
@pytest.mark.parametrize("in_order", [True, False])
def test_every_id_is_found_alone(path, as_id, in_order):
    ids = [as_id(int(n)) for n in np.random.default_rng(0).permutation(COUNT)]
    if in_order:
        ids.sort()
    gformat.write(path, [0], [1], original_ids=ids, bounds=BOUNDS)
    graph = gformat.open(path)
    assert [graph.ids.from_original(each) for each in ids] == list(range(COUNT))
    assert [graph.ids.from_original(as_id(n), missing=-1) for n in (-1, COUNT)] == [-1, -1]
    graph.close()
    with pytest.raises(gformat.UsageError, match="closed"):
        graph.ids.from_original(ids[0])


def test_every_row_is_read_alone(path):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(0, COUNT, (2, 50_000))
    data = {"x": rng.random((COUNT, 3)), "y": np.arange(COUNT), "nothing": np.zeros((COUNT, 0))}
    gformat.write(path, src, dst, node_data=data, bounds=BOUNDS)
    graph = gformat.open(path)
    by_row = np.lexsort((src, dst))
    assert np.concatenate([graph.in_neighbors(node) for node in np.arange(COUNT)]).tolist() == src[by_row].tolist()
    for name, values in data.items():
        assert [graph.node_data[name][node].tolist() for node in range(COUNT)] == values.tolist()
    row = graph.node_data["x"][3]
    row[0] = 7
    assert graph.node_data["x"][3][0] == data["x"][3, 0]
