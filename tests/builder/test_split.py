import numpy as np
import pytest

import gformat
from tests.graphs import random_model, write_papers


@pytest.mark.parametrize(
    "options", [{}, {"groups": 2}, {"groups": [[0, 3], [1, 2]]}, {"tags": {"features": ["x", "attr"]}}]
)
def test_parts_open_as_one_graph_and_join_to_the_same_bytes(model, path, tmp_path, options):
    model.write(path, layout="both", original_ids=[f"n{n}" for n in range(60)], blobs={"b": b"1"})
    parts = gformat.split(path, tmp_path / "parts", **options)
    for part in parts:
        gformat.validate(part)
    model.check(gformat.open(parts[::-1]))
    gformat.convert(parts, tmp_path / "joined.gf")
    assert (tmp_path / "joined.gf").read_bytes() == path.read_bytes()


def test_a_heterogeneous_graph_in_parts(path, tmp_path):
    write_papers(path)
    gformat.convert(gformat.split(path, tmp_path / "parts"), tmp_path / "joined.gf")
    assert (tmp_path / "joined.gf").read_bytes() == path.read_bytes()


def test_a_part_says_what_it_lacks(graph, model, path, tmp_path):
    parts = gformat.split(path, tmp_path / "parts")
    part = gformat.open(parts[1])
    assert (part.num_nodes, part.present_partitions) == (60, (1,))
    np.testing.assert_array_equal(part.in_neighbors(20), graph.in_neighbors(20))
    for action in (
        lambda: part.in_neighbors(0),
        lambda: part.node_data["x"][59],
        lambda: gformat.convert(parts[:2], tmp_path / "j.gf"),
    ):
        with pytest.raises(gformat.MissingPartitionError):
            action()


def test_parts_of_different_graphs_are_refused(model, path, tmp_path):
    ours = gformat.split(model.write(path), tmp_path / "ours")
    other = random_model()
    other.x[0, 0] += 1
    theirs = gformat.split(other.write(path), tmp_path / "theirs")
    with pytest.raises(gformat.GFormatError, match=r"different|same graph"):
        gformat.open([theirs[0], *ours[1:]])
