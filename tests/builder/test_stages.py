"""A build goes one way: it never comes back to a stage that it has left."""

import sys
from pathlib import Path

import pytest

import gformat
import gformat._builder
from gformat._tasks import chain

STAGES = ["planning", "reading", "base", "nodes", "edges", "reordering", "erasing", "sorting", "assembly"]
USUAL = [stage for stage in STAGES if stage != "reordering"]
BUILDER = Path(gformat._builder.__file__).parent


def stages_of(inputs, output, **options):
    """The stages whose code runs, in turn. The first conversion takes the imports, which run code too."""
    gformat.convert(inputs, output, **options)
    visited = []

    def note(frame, event, _):
        file = Path(frame.f_code.co_filename)
        if event != "call" or BUILDER not in file.parents:
            return
        if frame.f_back and frame.f_back.f_globals["__name__"] == chain.__name__:
            return  # arithmetic on a column is put off until the column is read, which spares a copy of it
        stage = file.relative_to(BUILDER).parts[0].removesuffix(".py")
        if stage in STAGES and [stage] != visited[-1:]:
            visited.append(stage)

    sys.setprofile(note)
    try:
        gformat.convert(inputs, output, threads=1, force=True, **options)
    finally:
        sys.setprofile(None)
    return visited


@pytest.fixture
def edges(save):
    return save("src,dst,weight / ann,bo,1 / bo,cy,2 / cy,ann,3 / bo,cy,4", "edges.csv")


@pytest.mark.parametrize("options", [{}, {"undirected": True, "merge": "sum", "layout": "both"}], ids=str)
def test_a_conversion_enters_each_stage_once(edges, path, options):
    assert stages_of(edges, path, num_partitions=2, balance="edges", **options) == USUAL


def test_so_does_one_that_reorders_and_deletes(edges, path, save):
    lists = {"drop_nodes": save("ann", "nodes.txt"), "drop_edges": save("bo cy", "pairs.txt")}
    assert stages_of(edges, path, reorder="degree", **lists) == STAGES


def test_so_does_one_that_grows_a_file(edges, path, save, tmp_path):
    gformat.convert(edges, tmp_path / "old.gf")
    new = save("src,dst,weight / di,bo,1", "new.csv")
    assert stages_of([tmp_path / "old.gf", new], path) == USUAL
