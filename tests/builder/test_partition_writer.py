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
    ("indptr", "indices"),
    [([1, 1, 2], [0, 1]), ([0, 2, 1], [0]), ([0, 1], [0]), ([0, 1, 2], [0, 2]), ([0, 1, 3], [0, 1])],
)
def test_a_broken_partition_is_refused(tmp_path, path, indptr, indices):
    with pytest.raises(gformat.InputError, match="ind"), gformat.PartitionWriter(path, [0, 2]) as writer:
        writer.add(np.array(indptr), np.array(indices))
    assert not list(tmp_path.iterdir())


def test_every_partition_must_come(path):
    with pytest.raises(gformat.GFormatError, match="partition"), gformat.PartitionWriter(path, [0, 1, 2]) as writer:
        writer.add([0, 1], [1])
    assert not path.exists()
