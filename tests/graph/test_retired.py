"""Retired nodes, in the conformance suite's files: of seven nodes, 1, 4 and 5 are retired."""

import shutil

import pytest

import gformat
from conformance.run import SUITE

LIVE = [0, 2, 3, 6]
IDS = {
    "numbers": LIVE,
    "integer": [7, 0, -3, 9],
    "text": ["pear", "0", "fig", "!"],
    "decimal": [10**30, -(10**30), 5, 6],
}


@pytest.mark.parametrize("kind", IDS)
def test_they_have_no_id(kind):
    g = gformat.open(SUITE / f"valid/retired-{kind}.gf")
    assert (g.num_nodes, g.retired.tolist()) == (7, [1, 4, 5])
    assert g.ids.to_original(LIVE).tolist() == IDS[kind]
    assert g.ids.from_original(IDS[kind]).tolist() == LIVE
    assert g.ids.from_original([1, 4], missing=-1).tolist() == [-1, -1]
    assert g.ids.to_original([4, 6], missing=-1).tolist() == [-1, IDS[kind][-1]]
    with pytest.raises(gformat.NotFoundError, match=r"node 4 .* deleted"):
        g.ids.to_original([0, 4])


def test_the_filler_is_never_found():
    for name in ("decimal", "all"):
        assert gformat.open(SUITE / f"valid/retired-{name}.gf").ids.from_original(0, missing=-1) == -1


def test_a_stand_in_must_suit_the_ids():
    with pytest.raises(gformat.UsageError, match="cannot hold 'gone'"):
        gformat.open(SUITE / "valid/retired-integer.gf").ids.to_original([1], missing="gone")


def test_a_damaged_list_is_refused_when_it_is_used():
    with pytest.raises(gformat.FormatError, match=r"\[I13\]"):
        gformat.open(SUITE / "invalid/I13-fall.gf").ids.from_original(0)


def test_other_files_have_none(graph):
    assert graph.retired.tolist() == []


def test_updates_and_parts_keep_them(path, tmp_path):
    shutil.copy(SUITE / "valid/retired-text.gf", path)
    gformat.update(path, node_data={"rank": [1, 0, 2, 3, 0, 0, 4]})
    parts = gformat.split(path, tmp_path / "parts")
    for source in (path, *parts, parts):
        gformat.validate(source)
        assert gformat.open(source).retired.tolist() == [1, 4, 5]
    assert gformat.open(parts).ids.from_original("fig") == 3


def test_networkx_gets_only_the_others():
    assert list(gformat.open(SUITE / "valid/retired-text.gf").to_networkx()) == IDS["text"]
