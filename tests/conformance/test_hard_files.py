"""Files on which the Python reader once failed, found by fuzzing it and by reading its code."""

import numpy as np
import pytest

import gformat
from gformat._container import stored_array
from gformat._graph.views import store_of
from gformat._validation import relations, repeats
from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, node_type, part
from tools.conformance.cases import edited, invalid
from tools.conformance.generate import SUITE
from tools.conformance.packing import Image
from tools.conformance.samples import nodes, small


def test_the_indptr_of_a_vast_partition_without_edges_is_zeros():
    partition = gformat.open(SUITE / "valid/numbers-2e62.gf").csc[1]
    assert partition.indptr.shape == (2**62 - 4,)
    assert partition.indptr[[0, -1]].tolist() == [0, 0]


def test_labels_on_indices_are_ignored(path, tmp_path):
    path.write_bytes(invalid("", "", small(), header={"relations.0.csc.indices.labels": 99}).data)
    assert gformat.open(path, verify=True).in_neighbors(4).tolist() == [0, 1]
    assert gformat.open(gformat.split(path, tmp_path / "parts")).in_neighbors(4).tolist() == [0, 1]


@pytest.mark.parametrize("arrays", [[], [0], [0, 99], [0, 0, 0]])
def test_an_id_map_of_an_unknown_kind_may_list_anything(path, tmp_path, arrays):
    changes = {"node_types.0.ids.kind": m.UNKNOWN, "node_types.0.ids.values.arrays": arrays}
    path.write_bytes(invalid("", "", nodes(ids=range(5)), header=changes).data)
    with pytest.raises(gformat.FormatError, match="kind 200"):
        gformat.open(path, partitions=[1], verify=True).ids.to_original(3)
    assert gformat.open(gformat.split(path, tmp_path / "parts")).num_nodes == 5


def test_vast_rows_that_are_absent_are_not_allocated(path):
    absent = part(nodes(data={"x": Values(range(5), m.FLOAT64)}), [0, 0])
    Image().commit(edited(absent, {"node_types.0.data.0.row_shape": [2**58]})).save(path)
    with pytest.raises(gformat.MissingPartitionError):
        gformat.open(path).node_data["x"][[0, 4]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("dtype", "bits"),
    [(m.FLOAT16, "017c"), (m.BFLOAT16, "817f"), (m.FLOAT32, "0100807f"), (m.FLOAT64, "010000000000f07f")],
)
def test_a_time_that_is_a_signalling_nan_is_refused_without_a_warning(path, dtype, bits):
    times = Values(np.frombuffer(bytes.fromhex(bits) * 2, m.DTYPES[dtype]), dtype)
    timed = graph(node_type([0, 1]), Edges([(0, 0)] * 2, row_order=m.UNSPECIFIED, data={"time": times}))
    Image().commit(edited(timed, {"relations.0.csc.row_order": m.TIME})).save(path)
    with pytest.raises(gformat.FormatError, match=r"\[I5\]"):
        gformat.validate(path)


@pytest.mark.parametrize("repeated", [None, 0, 150, 298])
def test_scattered_edge_ids_take_few_passes(path, monkeypatch, repeated):
    ids = np.random.default_rng(0).permutation(300) << 40
    if repeated is not None:
        ids[ids == 299 << 40] = repeated << 40
    edges = Edges([(i, i) for i in range(300)], ids=Values(ids, m.INT64), num_records=2**61)
    Image().commit(graph(node_type([0, 100, 300]), edges)).save(path)
    passes, arrays = [], relations._LayoutCheck._arrays
    monkeypatch.setattr(repeats, "_RANKED_IDS", 64)
    monkeypatch.setattr(repeats, "WINDOW", 16)
    monkeypatch.setattr(stored_array, "WINDOW", 16)
    monkeypatch.setattr(relations._LayoutCheck, "_arrays", lambda *given: passes.append(1) or arrays(*given))
    faults = list(relations.repeated_edge_ids(store_of(gformat.open(path).csc)))
    assert [fault.message for fault in faults] == (
        [] if repeated is None else [f"the edge id {repeated << 40} is used more than once"]
    )
    assert len(passes) <= 12
