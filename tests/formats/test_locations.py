"""Which files a folder, glob or table stands for, on a disk and in a store alike."""

import datetime
import json
import os
import re
import struct
import sys
import traceback
import uuid
import zipfile
import zlib

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import gformat
from tests.graphs import edge_list


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    monkeypatch.setattr(MemoryFileSystem, "pseudo_dirs", [""])
    return fsspec.filesystem("memory")


@pytest.fixture(params=["disk", "store"])
def edges_of(request, tmp_path, path, memory):
    """Converts a location within the temporary folder, or within a copy of that in a store."""

    def edges_of(location):
        top = str(tmp_path)
        if request.param == "store":
            top = "memory://top"
            for file in filter(os.path.isfile, tmp_path.rglob("*")):
                memory.pipe(f"/top/{file.relative_to(tmp_path)}", file.read_bytes())
        gformat.convert(f"{top}/{location}", path, ids="keep", force=True)
        return edge_list(path)

    return edges_of


@pytest.mark.parametrize(
    ("location", "sources"),
    [
        ("k", [0, 1, 2]),
        ("k/", [0, 1, 2]),
        ("k/**", [0, 1, 2]),
        ("k/**/*.csv", [0, 1, 2]),
        ("*/**/a*.csv", [0, 1, 2]),
        ("k/*", [0, 1]),
        ("k/a?.csv", [1]),
        ("k/*/*.csv", [2]),
        ("k/_temporary/**/*.csv", [3]),
        ("k/_*/*/a.csv", [3]),
        ("k/.*.csv", [4]),
        ("k/a.csv", [0]),
    ],
)
def test_a_location_gives_its_shards_and_nothing_hidden(edges_of, save, location, sources):
    for number, name in enumerate(["a.csv", "ab.csv", "deep/a.csv", "_temporary/0/a.csv", ".a.csv"]):
        save(f"{number},9", f"k/{name}")
    save(b"", "k/_SUCCESS")
    assert edges_of(location) == [(source, 9) for source in sources]


def test_hidden_files_are_named_if_they_look_like_shards(edges_of, save, caplog):
    for name in ("a.csv", "_SUCCESS", ".a.csv.crc"):
        save("0,1", f"k/{name}")
    edges_of("k")
    assert not caplog.text
    save("2,3", "k/_temporary/a.csv")
    assert edges_of("k") == [(0, 1)]
    assert "left out 1 hidden file, such as _temporary/a.csv" in caplog.text


@pytest.mark.parametrize("folder", ["k", "k/inner"])
def test_a_shard_whose_name_starts_with_an_underscore_is_asked_about(edges_of, save, folder):
    save("0,1", f"{folder}/a.csv")
    save("2,3", f"{folder}/_x.csv")
    with pytest.raises(gformat.InputError, match=r"_x\.csv may be a shard") as refusal:
        edges_of("k")
    with_it, without_it = re.findall(r"'\S*?(k/[*\[]\S*)'", str(refusal.value))
    assert sorted(edges_of(with_it)) == [(0, 1), (2, 3)]
    assert edges_of(without_it) == [(0, 1)]


@pytest.mark.parametrize("location", ["d", "d/**/*.csv", "**/d/**/*.csv"])
def test_links_are_followed_once(save, tmp_path, path, monkeypatch, location):
    save("0,1", "here/d/a.csv")
    save("2,3", "elsewhere/b.csv")
    for link, target in {"here/d/sub": "elsewhere", "elsewhere/loop": "here/d", "elsewhere/more": "here/d"}.items():
        os.symlink(tmp_path / target, tmp_path / link)
    monkeypatch.chdir(tmp_path / "here")
    gformat.convert(location, path)
    assert edge_list(path) == [(0, 1), (2, 3)]


class Hosted(MemoryFileSystem):
    """Takes its host from the URL, remembers its listings, and lists markers for folders."""

    protocol = "hosted"

    def __init__(self, host):
        super().__init__()
        self.listed = {}

    @staticmethod
    def _get_kwargs_from_urls(url):
        assert url.startswith("hosted://box/")
        return {"host": "box"}

    @classmethod
    def _strip_protocol(cls, path):
        return path.removeprefix("hosted://box").rstrip("/")

    def find(self, path, detail=False, **options):
        found = super().find(path, detail=True, **options) | {"/d/": {"type": "file"}}
        found = self.listed.setdefault(path, found)
        return found if detail else list(found)

    def invalidate_cache(self, path=None):
        self.listed.clear()


@pytest.mark.parametrize("location", ["hosted://box/d", "hosted://box/d/*.csv"])
def test_a_store_is_listed_afresh_with_its_host_and_without_its_markers(memory, path, location):
    fsspec.register_implementation("hosted", Hosted, clobber=True)
    memory.pipe("/d/a.csv", b"0,1\n")
    gformat.convert(location, path)
    memory.pipe("/d/b.csv", b"1,2\n")
    gformat.convert(location, path, force=True)
    assert edge_list(path) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("inner", ["d", "d/*.csv", "**/*.csv"])
def test_shards_in_an_archive(tmp_path, path, inner):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("d/10.csv", "1,2\n")
        archive.writestr("d/9.csv", "0,1\n")
    gformat.convert(f"zip://{inner}::{tmp_path}/a.zip", path)
    assert edge_list(path) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("location", ["none/*.csv", "none/a.csv", "none"])
def test_a_location_without_files_is_named_without_its_password(path, location):
    url = "memory://me:PASS" + f"*WORD@{location}"
    with pytest.raises(gformat.MissingFileError, match="no files in or like memory://none") as caught:
        gformat.convert(url, path)
    assert "WORD" not in "".join(traceback.format_exception(caught.value))


@pytest.fixture
def delta(tmp_path):
    """A table with the edges (0, 1) and (4, 5), and with a file that still holds the deleted (2, 3)."""
    deltalake = pytest.importorskip("deltalake")
    rows = pa.table({"src": [0, 2, 4], "dst": [1, 3, 5], "kind": ["a b:%", "a b:%", "c"]})
    deltalake.write_deltalake(tmp_path / "lake/t", rows, partition_by=["kind"])
    table = deltalake.DeltaTable(tmp_path / "lake/t")
    table.delete("src = 2")
    return table


@pytest.mark.parametrize("location", ["lake/t", "lake", "lake/t/**/*.parquet", "lake/*/*/*.parquet"])
def test_a_delta_table_is_read_by_its_log(delta, edges_of, location, caplog):
    delta.create_checkpoint()
    assert edges_of(location) == [(0, 1), (4, 5)]
    assert "hidden" not in caplog.text


def test_a_partition_of_a_delta_table_is_read_by_the_log_too(delta, edges_of, tmp_path):
    (folder,) = tmp_path.glob("lake/t/kind=a*")
    assert edges_of(f"lake/t/{folder.name}") == [(0, 1)]


def test_the_log_types_the_partitions_and_adds_later_columns(tmp_path, path):
    deltalake = pytest.importorskip("deltalake")
    rows = {"id": [0], "zip": ["10001"], "ok": [True], "day": [datetime.date(1970, 1, 2)]}
    for more in ({}, {"id": [1], "ok": [False], "score": [1.5], "tags": [["a"]], "at": [{"x": 2}]}):
        options = {"partition_by": ["zip", "ok", "day"], "mode": "append", "schema_mode": "merge"}
        deltalake.write_deltalake(tmp_path / "t", pa.table(rows | more), **options)
    gformat.convert([(0, 1)], path, node_data=tmp_path / "t")
    data = gformat.open(path).node_data
    assert data["zip"].labels == ("10001",) and data["ok"][:].tolist() == [True, False]
    assert data["day"][:].tolist() == [86_400_000] * 2
    np.testing.assert_array_equal(data["score"][:], [np.nan, 1.5])
    np.testing.assert_array_equal(data["at.x"][:], [np.nan, 2])
    assert data["tags"][:].to_pylist() == [[], ["a"]]


def test_a_replaced_file_that_is_named_is_refused(delta, edges_of, tmp_path, path):
    files = sorted(tmp_path.glob("lake/t/*/*.parquet"))
    with pytest.raises(gformat.InputError, match=r"does not list it.*name the table's folder"):
        gformat.convert(files, path)
    (replaced,) = [file for file in files if 2 in pq.ParquetFile(file).read()["src"].to_pylist()]
    with pytest.raises(gformat.InputError, match="does not list it"):
        edges_of(replaced.relative_to(tmp_path))
    assert edges_of(files[-1].relative_to(tmp_path)) == [(4, 5)]


@pytest.mark.parametrize("options", [{}, {"id_column": "none"}])
def test_a_delta_table_of_node_data_needs_ids(tmp_path, path, options):
    deltalake = pytest.importorskip("deltalake")
    for rank in (1, 0):
        deltalake.write_deltalake(tmp_path / "t", pa.table({"size": [rank + 0.5], "rank": [rank]}), mode="append")
    with pytest.raises(gformat.InputError, match="--id-column"):
        gformat.convert([(0, 1)], path, node_data=tmp_path / "t", **options)
    gformat.convert([(0, 1)], path, node_data=tmp_path / "t", id_column="rank")
    assert gformat.open(path).node_data["size"][:].tolist() == [0.5, 1.5]


def test_a_delta_table_that_lacks_a_file_is_refused(delta, edges_of, tmp_path):
    next(tmp_path.glob("lake/t/kind=c/*")).unlink()
    with pytest.raises(gformat.InputError, match=r"lists kind=c/.*not in its folder"):
        edges_of("lake/t")


def commit(save, version, *actions):
    save("\n".join(map(json.dumps, actions)), f"lake/t/_delta_log/{version:020}.json")


@pytest.mark.parametrize("rows", [[], [0], [1, 3], [0, 1, 2, 3, 4]])
def test_deletion_vectors(edges_of, save, tmp_path, rows):
    """deltalake writes none, so this one is laid out by hand, as Delta's protocol describes it."""
    deltalake = pytest.importorskip("deltalake")
    table = pa.table({"src": range(6), "dst": range(1, 7), "kind": ["a b:%"] * 5 + ["c"]})
    deltalake.write_deltalake(tmp_path / "lake/t", table, partition_by=["kind"])
    features = ["deletionVectors"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    commit(save, 1, {"protocol": protocol})
    if rows:
        bitmap = struct.pack(f"<IQIIIHHI{len(rows)}H", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
        stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
        save(stored, f"lake/t/deletion_vector_{uuid.UUID(int=0)}.bin")
        vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
        vector |= {"sizeInBytes": len(bitmap), "cardinality": len(rows)}
        actions = map(json.loads, (tmp_path / f"lake/t/_delta_log/{0:020}.json").read_text().splitlines())
        (add,) = [each["add"] for each in actions if "kind=a" in each.get("add", {}).get("path", "")]
        remove = {"path": add["path"], "dataChange": True}
        commit(save, 2, {"remove": remove}, {"add": add | {"deletionVector": vector}})
    assert edges_of("lake/t") == [(row, row + 1) for row in range(6) if row not in rows]


def test_a_delta_table_with_an_unknown_feature_is_refused(delta, edges_of, save):
    features = ["typeWidening"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    commit(save, 2, {"protocol": protocol})
    with pytest.raises(gformat.InputError, match=r"[tT]ypeWidening"):
        edges_of("lake/t")


def test_a_delta_table_names_its_extra(save, tmp_path, path, monkeypatch):
    save("", "t/a.parquet")
    save("", "t/_delta_log/1.json")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(gformat.MissingExtraError, match=r"is a Delta table.*\[delta\]"):
        gformat.convert(tmp_path / "t", path)


@pytest.mark.parametrize(
    ("log", "kind"),
    [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi"), ("_delta_log/1.json", "Delta")],
)
@pytest.mark.parametrize("location", ["t", "t/2024", "t/2024/01/02/*.parquet", "t/2024/01/02/a.parquet"])
def test_a_table_whose_log_cannot_be_read_is_refused(edges_of, save, location, log, kind):
    save("", "t/2024/01/02/a.parquet")
    save("{}", f"t/{log}")
    with pytest.raises(gformat.GFormatError, match=f"{kind} table"):
        edges_of(location)
