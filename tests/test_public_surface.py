"""No name, argument or flag that was once public goes away. `make reference` pins new ones."""

import pytest

import gformat
from tools.public_surface import PINNED, holds, pin


def test_all_that_is_pinned_still_holds():
    assert [line for line in PINNED.read_text().splitlines() if not holds(line)] == []


@pytest.mark.parametrize(
    "line",
    [
        "gformat.gone",
        "gformat.Graph.gone",
        "gformat.Graph.num_nodes()",
        "gformat.split(folder, path)",
        "gformat.split(path, folder, groups=None)",
        "gformat.split(path, folder=None)",
        "gformat.split(path, folder, *, gone=None)",
        "gformat.split: gone",
        "gformat gone file",
        "gformat split --gone",
        "gformat split -x --force",
        "gformat convert --layout csc|gone",
    ],
)
def test_a_broken_promise_is_noticed(line):
    assert not holds(line)


def test_pinning_only_adds_lines(save, monkeypatch):
    pinned = save("gformat.fetch / gformat.gone")
    monkeypatch.setattr(gformat, "__all__", ["split"])
    pin(pinned)
    first, second, third, *_ = pinned.read_text().splitlines()
    assert (first, second) == ("gformat.fetch", "gformat.gone")
    assert third.startswith("gformat.split(path, folder, *")
