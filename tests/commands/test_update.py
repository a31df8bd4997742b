import errno
import itertools
import multiprocessing
import pickle
import random
import threading
import time

import numpy as np
import pytest

import gformat
from gformat._container.reader import Container
from gformat._files.output import Output
from tests.graphs import CITES, write_papers

NEW = np.arange(60 * 40).reshape(60, 40)


def test_adding_replacing_and_removing(model, path):
    model.write(path, layout="both", blobs={"old": b"1"}, metadata={"a": "1", "b": "2"})
    gformat.update(
        path,
        node_data={"z": NEW, "x": -model.x, "y": None},
        edge_data={"rank": np.arange(400) * 2, "attr": None},
        blobs={"old": None, "new": b"2"},
        metadata={"a": None, "c": "3"},
    )
    gformat.validate(path)
    graph = gformat.open(path)
    assert (sorted(graph.node_data), list(graph.blobs), dict(graph.metadata)) == (
        ["x", "z"],
        ["new"],
        {"b": "2", "c": "3"},
    )
    np.testing.assert_array_equal(graph.node_data["z"][:], NEW)
    np.testing.assert_array_equal(graph.node_data["x"][:], -model.x)
    for part in (*graph.csc, *graph.csr):
        assert sorted(part.edge_data) == ["rank", "time"]
        np.testing.assert_array_equal(part.edge_data["rank"], part.edge_ids * 2)


def test_types_relations_and_tables(path, read, save):
    write_papers(path)
    gformat.update(path, node_data={"age": np.arange(30)}, node_type="author")
    gformat.update(path, edge_data={"year": np.arange(200) + 1}, relation=CITES)
    graph = gformat.open(path)
    assert graph["author"].node_data["age"][29] == 29
    assert (graph[CITES].edges().edge_data["year"] == graph[CITES].edges().edge_ids + 1).all()
    read("a,b")
    gformat.update(path, node_data=save("id,age / b,2 / a,1", "nodes.csv"))
    graph = gformat.open(path)
    assert graph.node_data["age"][graph.ids.from_original(["a", "b"])].tolist() == [1, 2]


@pytest.mark.parametrize(
    "change", [{"node_data": {"z": NEW[1:]}}, {"edge_data": {"e": NEW}}, {"node_data": {"z": NEW, "absent": None}}]
)
def test_a_refused_update_changes_no_byte(model, path, change):
    before = model.write(path).read_bytes()
    with pytest.raises(gformat.GFormatError):
        gformat.update(path, **change)
    assert path.read_bytes() == before


def test_readers_and_their_later_workers_keep_their_generation(graph, model, path):
    for _ in range(3):
        gformat.update(path, node_data={"x": NEW, "y": model.y + 1})
    model.check(graph)
    model.check(pickle.loads(pickle.dumps(graph)))


def test_convert_reclaims_dead_bytes(model, path):
    gformat.update(model.write(path), node_data={"z": NEW})
    gformat.convert(path, path, force=True)
    first = path.read_bytes()
    gformat.update(path, node_data={"z": NEW})
    assert path.stat().st_size > len(first) + NEW.nbytes
    gformat.convert(path, path, force=True)
    assert path.read_bytes() == first


def test_a_second_updater_waits_or_is_refused(model, path, monkeypatch):
    model.write(path)
    inside, go, sync = threading.Event(), threading.Event(), Output.sync
    monkeypatch.setattr(Output, "sync", lambda self: (inside.set(), go.wait(), sync(self)))
    first, second = (
        threading.Thread(target=gformat.update, args=(path,), kwargs={"metadata": {key: ""}, "wait": True})
        for key in "ab"
    )
    first.start()
    inside.wait()
    second.start()
    try:
        with pytest.raises(gformat.FileError, match="update"):
            gformat.update(path, metadata={"c": ""}, wait=False)
    finally:
        go.set()
        first.join()
        second.join()
    assert sorted(gformat.open(path).metadata) == ["a", "b"]


def record(monkeypatch, fail_at=None):
    log = []

    def recording(name, original):
        def step(self, *arguments):
            log.append((name, *(item if isinstance(item, int) else bytes(item) for item in arguments)))
            if len(log) == fail_at:
                raise gformat.FileError(errno.ENOSPC, "No space left on device")
            return original(self, *arguments)

        return step

    for name in ("write", "resize", "sync"):
        monkeypatch.setattr(Output, name, recording(name, getattr(Output, name)))
    return log


def generation(path, model):
    gformat.validate(path)
    graph = gformat.open(path)
    model.check(graph)
    number = int(graph.metadata.get("n", 0))
    if number:
        np.testing.assert_array_equal(graph.node_data["z"][:], NEW + number)
    return number


def advance(path, number):
    gformat.update(path, node_data={"z": NEW + number}, metadata={"n": str(number)})


def crashed(image, steps, rng):
    """What a disk may hold: what came before the last sync, and any torn or reordered part of the rest."""
    synced = max((at for at, step in enumerate(steps) if step[0] == "sync"), default=0)
    unsynced = [step for step in steps[synced:] if rng.random() < 0.7]
    image = bytearray(image)
    for at, (name, *arguments) in enumerate(steps[:synced] + rng.sample(unsynced, len(unsynced))):
        if name == "resize":
            image[arguments[0] :] = b""
            image += bytes(arguments[0] - len(image))
        elif name == "write":
            offset, data = arguments
            start, end = (
                sorted(rng.choices(range(len(data) + 1), k=2))
                if at >= synced and rng.random() < 0.5
                else (0, len(data))
            )
            image += bytes(max(offset + end - len(image), 0))
            image[offset + start : offset + end] = data[start:end]
    return image


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_power_cut_at_any_point_leaves_the_old_or_the_new_generation(model, path, monkeypatch, number):
    model.write(path)
    for earlier in range(1, number):
        advance(path, earlier)
    before, rng = path.read_bytes(), random.Random(0)
    with monkeypatch.context() as patch:
        steps = record(patch)
        advance(path, number)
    for cut, attempt in itertools.product(range(len(steps) + 1), range(12)):
        path.write_bytes(crashed(before, steps[:cut], rng))
        assert generation(path, model) in ({number} if cut == len(steps) else {number - 1, number})
        if attempt == 0:
            advance(path, 9)
            assert generation(path, model) == 9


def test_a_full_disk_at_any_point(model, path, monkeypatch):
    for step in itertools.count(1):
        model.write(path)
        with monkeypatch.context() as patch:
            record(patch, step)
            try:
                advance(path, 1)
                break
            except gformat.FileError as error:
                assert "space" in str(error)
        assert generation(path, model) in (0, 1)
    assert step > 4


def test_only_the_new_bytes_and_a_header_are_written(path, monkeypatch):
    gformat.write(path, [0], [1], node_data={"x": np.zeros((1000, 2000))}, num_partitions=8)
    steps = record(monkeypatch)
    gformat.update(path, node_data={"z": np.arange(1000)})
    assert 8000 < sum(len(step[2]) for step in steps if step[0] == "write") < 16_000


def update_forever(path, started):
    for number in itertools.count(1):
        advance(path, number)
        started.set()


def test_killing_an_updater(model, path):
    context = multiprocessing.get_context("fork")
    for attempt in range(10):
        model.write(path)
        process = context.Process(target=update_forever, args=(path, started := context.Event()))
        process.start()
        assert started.wait(60)
        time.sleep(attempt / 700)
        process.kill()
        process.join()
        assert generation(path, model) > 0


def alignments(path):
    """Those of the arrays' addresses in the file, by the last word of their keys."""
    header = Container(path).header
    found = {}
    for name, segment in enumerate(header.names["segment"]):
        offset, alignment = header.segments[["offset", "alignment"]][segment].item()
        assert offset % alignment == 0
        found.setdefault(header.key(name).rpartition("/")[2], set()).add(alignment)
    return found


def test_a_replaced_array_keeps_its_alignment_unless_another_is_asked_for(model, path):
    model.write(path, layout="both", align={"x": 4096, "attr": 3}, blobs={"b": gformat.Blob(b"1", 512)})
    gformat.update(path, node_data={"x": NEW, "z": NEW}, edge_data={"attr": model.time}, blobs={"b": b"2"})
    found = alignments(path)
    assert [found[name] for name in ("x", "attr", "b", "z")] == [{4096}, {384}, {512}, {128}]
    gformat.update(path, node_data={"x": NEW}, align=256)
    assert alignments(path)["x"] == {256}


def test_new_arrays_get_an_alignment_that_was_asked_for_all(model, path):
    gformat.update(model.write(path, align=1024), node_data={"z": NEW}, blobs={"b": b"1"})
    assert set.union(*alignments(path).values()) == {1024}


def test_a_file_that_is_mostly_dead_bytes_gets_a_note(model, path, caplog):
    model.write(path, num_partitions=4, metadata={"long": "x" * 50_000})
    for number in range(3):
        gformat.update(path, blobs={str(number): b"1"})
    assert not caplog.text
    for number in range(3, 6):
        gformat.update(path, blobs={str(number): b"1"})
    assert "`gformat convert FILE FILE --force` compacts it" in caplog.text


def test_a_folder_of_parts_is_not_updated(model, path, tmp_path):
    gformat.split(model.write(path), tmp_path / "parts")
    with pytest.raises(gformat.UsageError, match="join the parts"):
        gformat.update(tmp_path / "parts", metadata={"a": "1"})


def test_convert_keeps_alignments_unless_others_are_asked_for(model, path, tmp_path):
    model.write(path, align={"x": 4096, "indices": 3}, blobs={"b": gformat.Blob(b"1", 512)})
    gformat.convert(path, tmp_path / "new.gf", num_partitions=7, layout="both", align={"y": 256})
    found = alignments(tmp_path / "new.gf")
    assert [found[name] for name in ("x", "indices", "b", "y", "indptr")] == [{4096}, {384}, {512}, {256}, {128}]
    gformat.convert(path, tmp_path / "new.gf", align={"x": 1}, force=True)
    assert alignments(tmp_path / "new.gf")["x"] == {128}


BUYS = ("user", "buys", "item")
BOUGHT = ("item", "rev_buys", "user")


def data_by_edge_id(path, key):
    edges = gformat.open(path)[key].edges()
    return {name: values[edges.edge_ids.argsort()].tolist() for name, values in edges.edge_data.items()}


@pytest.mark.parametrize("options", [{}, {"layout": "both", "indptr": "sparse", "num_partitions": 5}])
def test_the_reverse_of_an_undirected_relation_changes_with_it(path, options):
    edges = gformat.Edges([2, 0, 1], [0, 9, 0], edge_data={"r": [1, 2, 3], "old": [0, 0, 0]})
    gformat.write_hetero(path, {BUYS: edges}, undirected=True, **options)
    gformat.update(path, edge_data={"r": np.array([5, 6, 7]), "new": [8, 9, 10], "old": None}, relation="buys")
    gformat.validate(path)
    assert data_by_edge_id(path, BUYS) == data_by_edge_id(path, BOUGHT) == {"r": [5, 6, 7], "new": [8, 9, 10]}


@pytest.mark.parametrize(("ends", "values"), [(([2, 3], [0, 1]), [2, 1]), (([3, 2], [1, 0]), [1, 2])])
def test_a_reverse_with_edges_or_data_of_its_own_keeps_them(path, ends, values, caplog):
    forward = gformat.Edges([0, 1], [2, 3], edge_data={"r": [1, 2]})
    gformat.write_hetero(path, {BUYS: forward, BOUGHT: gformat.Edges(*ends, edge_data={"r": values})})
    gformat.update(path, edge_data={"r": [5, 6]}, relation="buys")
    assert (data_by_edge_id(path, BUYS), data_by_edge_id(path, BOUGHT)) == ({"r": [5, 6]}, {"r": values})
    assert "'rev_buys' keeps its 'r'" in caplog.text


def test_a_table_may_change_only_the_nodes_that_it_lists(read, save, path):
    nodes = save("id,age,city,score / a,1,Oslo,0.5 / b,2,Rome,1.5 / c,3,Oslo,2.5", "nodes.csv")
    read("a,b / b,c", node_data=nodes, feature_dtype="float16", num_partitions=2)
    changes = save("id,city,score / c,Bern,4.5 / a,Rome,3.5", "changes.csv")
    with pytest.raises(gformat.InputError, match="no row for 1 of the 3 nodes"):
        gformat.update(path, node_data=changes)
    gformat.update(path, node_data=changes, missing_ids="keep")
    gformat.validate(path)
    data = gformat.open(path).node_data
    assert (data["city"].labels, data["city"][:].tolist()) == (("", "Rome", "Bern"), [1, 1, 2])
    assert (data["score"].dtype, data["score"][:].tolist()) == (np.float16, [3.5, 1.5, 4.5])
    assert data["age"][:].tolist() == [1, 2, 3]
    with pytest.raises(gformat.InputError, match="--missing-ids fill"):
        gformat.update(path, node_data=save("id,height / a,170", "new.csv"), missing_ids="keep")


def test_keeping_leaves_the_other_rows_of_quantized_data_exactly_as_they_were(model, path, tmp_path):
    before = model.open(path, feature_dtype="qint8").node_data["x"][:]
    np.savez(tmp_path / "some.npz", node_ids=[7], x=np.zeros((1, 3)))
    gformat.update(path, node_data=tmp_path / "some.npz", missing_ids="keep")
    after = gformat.open(path).node_data["x"][:]
    assert gformat.inspect(path)["node_types"][0]["data"]["x"]["dtype"] == "qint8"
    np.testing.assert_array_equal(np.delete(after, 7, axis=0), np.delete(before, 7, axis=0))
    np.testing.assert_allclose(after[7], 0, atol=0.02)


def test_a_deleted_node_gets_no_data(read, save, path):
    read("a,b / b,c / c,a", drop_nodes=save("b", "gone.txt"))
    gformat.update(path, node_data={"x": [1.0, 2.0, 3.0]})
    gformat.update(path, node_data=save("id,city / a,Oslo / c,Rome", "nodes.csv"))
    gformat.validate(path)
    data = gformat.open(path).node_data
    assert (data["x"][:].tolist(), data["city"][:].tolist()) == ([1, 0, 3], [0, -1, 1])
    with pytest.raises(gformat.InputError, match="unknown"):
        gformat.update(path, node_data=save("id,x / b,5", "nodes.csv"), missing_ids="keep")
