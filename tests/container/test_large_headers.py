"""A long table of the header is checked in windows, which must not change what is refused, or why."""

import random

import numpy as np
import pytest

import gformat
from conformance.run import SUITE
from gformat._container import column_structure, name_structure, segment_structure
from gformat._container.faults import BrokenRuleError
from gformat._container.graph_structure import check_graph
from gformat._container.reader import Container
from tools.conformance.mutation import Source, mutate


def use_windows(monkeypatch, size):
    for module in (segment_structure, name_structure, column_structure):
        monkeypatch.setattr(module, "WINDOW", size)


def refusal(file):
    try:
        gformat.open(file).close()
    except gformat.FormatError as error:
        return str(error)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutated")
    rng = random.Random(0)
    source = Source((SUITE / "valid/example.gf").read_bytes())
    for number in range(200):
        (folder / f"{number}.gf").write_bytes(mutate(source, rng))
    return [*sorted(SUITE.glob("*/*.gf")), *sorted(folder.iterdir())]


@pytest.mark.parametrize("size", [1, 3])
def test_windows_give_the_verdict_of_the_whole_table(files, monkeypatch, size):
    expected = list(map(refusal, files))
    assert None in expected and len(set(expected)) > 300
    use_windows(monkeypatch, size)
    assert list(map(refusal, files)) == expected


def test_few_names_get_the_verdict_of_many(files, monkeypatch):
    expected = list(map(refusal, files))
    assert any("2^59 items" in str(message) for message in expected)
    monkeypatch.setattr(name_structure, "_FEW", 1)
    assert list(map(refusal, files)) == expected


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """Its header has several windows of segments and of names, and is read into huge pages."""
    path = tmp_path_factory.mktemp("ring") / "ring.gf"
    nodes = np.arange(3200)
    gformat.write(path, nodes, np.roll(nodes, 1), num_partitions=len(nodes))
    return path


def test_a_large_header_opens(ring):
    assert Container(ring).slot.header_size > 1 << 20
    assert gformat.open(ring).in_neighbors(3198).tolist() == [3199]


def test_segments_of_two_windows_may_not_overlap(ring):
    container = Container(ring)
    segments = container.header.segments = container.header.segments.copy()
    segments[-1] = segments[0]
    with pytest.raises(BrokenRuleError) as error:
        segment_structure.check_segments(container.header, container.slot)
    assert error.value.faults[0].rule == "S6"


def test_keys_must_ascend_from_one_window_to_the_next(ring):
    header = Container(ring).header
    header.names = header.names.copy()
    header.names[name_structure.WINDOW] = header.names[name_structure.WINDOW - 1]
    with pytest.raises(BrokenRuleError) as error:
        name_structure.check_names(header)
    assert [fault.rule for fault in error.value.faults] == ["N3"]


def test_the_edge_counts_of_many_partitions_do_not_wrap(ring):
    header = Container(ring).header
    layout = header.relations[0].layouts["csc"]
    layout.entries = layout.entries.copy()
    layout.entries["num_edges"][:4] += np.uint64(2**62)
    with pytest.raises(BrokenRuleError) as error:
        check_graph(header)
    assert error.value.faults[0].rule == "G7"
