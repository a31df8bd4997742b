"""Programs, files and checkpoints of earlier releases keep working.

Each release has a folder here with its public surface, and the hashes of its files in conformance/valid. They are
written once, at the release, and no tool rewrites them.
"""

import ast
import hashlib
from pathlib import Path

import numpy as np
import pytest
import torch

import gformat
from tools.public_surface import holds

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/surface.txt"))


def surface(release):
    return (HERE / release / "surface.txt").read_text().splitlines()


def keywords_of(taker):
    """The keywords that the first release took through `**options`, with their defaults."""
    keywords = {}
    for line in surface("0.1.0"):
        takers, _, keyword = line.partition(": ")
        if keyword and taker in takers.split(", "):
            name, _, default = keyword.partition("=")
            keywords[name] = ast.literal_eval(default)
    assert len(keywords) > 20
    return keywords


@pytest.mark.parametrize("release", RELEASES)
def test_every_call_still_binds(release):
    assert [line for line in surface(release) if not holds(line)] == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_files_that_every_release_must_read_are_unchanged(release):
    for line in (HERE / release / "valid.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((HERE.parents[1] / "conformance/valid" / name).read_bytes()).hexdigest() == digest, name


def test_the_writers_take_every_keyword_behind_options(save, tmp_path):
    from torch_geometric.data import Data

    gformat.convert(save("0 1"), tmp_path / "a.gf", **keywords_of("convert"))
    gformat.write(tmp_path / "b.gf", [0], [1], **keywords_of("write"))
    gformat.write_hetero(tmp_path / "c.gf", {("n", "to", "n"): ([0], [1])}, **keywords_of("write_hetero"))
    data = Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2)
    gformat.torch.from_pyg(data, tmp_path / "d.gf", **keywords_of("from_pyg"))
    assert [gformat.open(path).num_edges for path in tmp_path.glob("*.gf")] == [1] * 4


@pytest.fixture
def small(path):
    edges = np.arange(60)
    gformat.write(path, edges * 7 % 13, edges % 10)
    return path


@pytest.mark.parametrize(("name", "batches"), [("NeighborLoader", 13), ("LinkNeighborLoader", 60)])
def test_the_loaders_take_every_keyword_behind_options(small, name, batches):
    assert len(list(getattr(gformat.torch, name)(small, [2], **keywords_of(name)))) == batches


def test_a_node_loaders_state_from_the_first_release_gives_the_batches_that_it_gave_then(small):
    loader = gformat.torch.NeighborLoader(small, [2], batch_size=4, shuffle=True)
    loader.load_state_dict(
        {
            "epoch": 3,
            "step": 1,
            "count": 13,
            "batch_size": 4,
            "shuffle": True,
            "drop_last": False,
            "seed": 5,
            "world_size": 1,
        }
    )
    assert [batch.n_id.tolist() for batch in loader] == [
        [10, 6, 7, 11, 8, 3, 4],
        [2, 0, 4, 3, 7, 12, 9, 8, 5],
        [9, 5, 3],
    ]


def test_a_link_loaders_state_from_the_first_release_gives_the_batches_that_it_gave_then(small):
    links = np.array([[0, 7, 1, 8, 2], [0, 1, 2, 3, 4]])
    loader = gformat.torch.LinkNeighborLoader(small, [2], links, batch_size=2, shuffle=True, neg_sampling_ratio=1)
    loader.load_state_dict(
        {
            "epoch": 3,
            "step": 1,
            "count": 5,
            "batch_size": 2,
            "shuffle": True,
            "drop_last": False,
            "seed": 5,
            "world_size": 1,
        }
    )
    assert [batch.n_id.tolist() for batch in loader] == [[1, 8, 7, 2, 3, 4, 9, 6, 0, 10], [2, 5, 4, 8, 0, 3, 11, 9, 7]]
