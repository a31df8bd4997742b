import shutil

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


def test_a_folder_of_parts_opens_as_one_graph(graph, model, path, tmp_path):
    gformat.split(path, tmp_path / "parts", tags={"features": ["x"]})
    (tmp_path / "parts" / "notes.txt").write_text("not a part")
    model.check(gformat.open(tmp_path / "parts"))


def test_the_parts_and_side_files_of_an_earlier_split_go(graph, path, tmp_path):
    folder = tmp_path / "parts"
    gformat.split(path, folder, tags={"features": ["x"]})
    gformat.fetch(path, folder / "mine.gf", partitions=[1])
    with pytest.raises(gformat.OutputExistsError, match="--force"):
        gformat.split(path, folder, groups=2)
    gformat.split(path, folder, groups=2, force=True)
    assert sorted(file.name for file in folder.iterdir()) == ["mine.gf", "part-00000.gf", "part-00001.gf"]


def test_progress_names_each_part(graph, path, tmp_path):
    steps = set()
    parts = gformat.split(path, tmp_path / "parts", progress=lambda step, done, total: steps.add(step))
    assert steps == {part.name for part in parts}


def test_a_folder_of_parts_is_validated_part_by_part(model, path, tmp_path):
    last = gformat.split(model.write(path), tmp_path / "parts", groups=2)[-1]
    gformat.validate(tmp_path / "parts")
    last.write_bytes(last.read_bytes()[:-1])
    with pytest.raises(gformat.FormatError, match=last.name):
        gformat.validate(tmp_path / "parts")


def test_parts_that_would_be_mostly_headers_get_advice(path, tmp_path, caplog):
    gformat.write(path, range(250), range(250), num_partitions=250)
    few = gformat.split(path, tmp_path / "few", groups=10)
    assert sum(part.stat().st_size for part in few) < 3 * path.stat().st_size
    assert not caplog.text
    gformat.split(path, tmp_path / "many")
    assert "--groups N writes fewer parts" in caplog.text


def test_a_split_whose_headers_alone_would_fill_the_disk_is_refused_at_once(path, tmp_path, monkeypatch):
    gformat.write(path, [0], [1], num_nodes=20_000, num_partitions=20_000)
    usage = shutil.disk_usage(tmp_path)._replace(free=1 << 30)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(gformat.FileError, match="a split into 20,000 parts needs"):
        gformat.split(path, tmp_path / "parts")
