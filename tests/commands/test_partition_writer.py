import numpy as np
import pytest

import gformat


def test_ready_partitions_are_stored_as_they_are(graph, model, tmp_path):
    with gformat.PartitionWriter(tmp_path / "copy.gf", graph.bounds, layout="csr") as writer:
        for part in graph.csr:
            writer.add(
                part.indptr,
                part.indices,
                weights=part.weights,
                edge_ids=part.edge_ids,
                edge_data=part.edge_data,
                node_data=part.node_data,
            )
    gformat.validate(tmp_path / "copy.gf")
    model.check(gformat.open(tmp_path / "copy.gf"))


@pytest.mark.parametrize(
    ("indptr", "indices", "message"),
    [
        ([1, 1, 2], [0, 1], "indptr must start at 0"),
        ([0, 2, 1], [0], "indptr must .* never fall"),
        ([0, 1], [0], "indptr must have 3 rows"),
        ([0, 1, 2], [0, 2], "indices must be from 0 to 1"),
        ([0, 1, 3], [0, 1], "indptr must .* end at its 2 edges"),
    ],
)
def test_a_broken_partition_is_refused(tmp_path, path, indptr, indices, message):
    with pytest.raises(gformat.InputError, match=message), gformat.PartitionWriter(path, [0, 2]) as writer:
        writer.add(np.array(indptr), np.array(indices))
    assert not list(tmp_path.iterdir())


def test_every_partition_must_come(path):
    with pytest.raises(gformat.UsageError, match="1 of the 2"), gformat.PartitionWriter(path, [0, 1, 2]) as writer:
        writer.add([0, 1], [1])
    assert not path.exists()


def test_sparse_rows_store_only_the_rows_that_have_edges(path):
    with gformat.PartitionWriter(path, [0, 2, 10_002], indptr="sparse") as writer:
        writer.add([0, 0, 0], [], edge_data={"t": np.zeros(0, int)})
        writer.add([0, 0, 2, 2, 2] + [3] * 9996, [0, 7, 5], edge_data={"t": [4, 5, 6]})
    gformat.validate(path)
    edges = gformat.open(path).edges()
    assert (edges.src.tolist(), edges.dst.tolist(), edges.edge_data["t"].tolist()) == ([0, 7, 5], [3, 3, 6], [4, 5, 6])
    assert path.stat().st_size < 10_000
