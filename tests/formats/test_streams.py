"""An input's bytes: long zstd windows, and sources that change under their names."""

import gzip
import importlib
import itertools
import os
import shutil
import sys
import threading
import time
import traceback

import numpy as np
import pytest
import zstandard

import gformat
from gformat._formats.numpy import arrays
from gformat._tasks import memory
from tests.graphs import edge_list
from tests.servers import serve


def piping_compressor(window_log):
    """As `zstd --long` in a pipe: the frame declares a window, and no size."""
    parameters = zstandard.ZstdCompressionParameters(window_log=window_log, write_checksum=True)
    return zstandard.ZstdCompressor(compression_params=parameters).compressobj()


def piped_zstd(data, window_log=20):
    compressor = piping_compressor(window_log)
    return compressor.compress(data) + compressor.flush()


@pytest.fixture
def small_process(monkeypatch):
    """A bound covers the whole process, and so what earlier tests have left in it."""
    monkeypatch.setattr(memory, "resident_bytes", lambda: 100 << 20)


@pytest.mark.parametrize("window_log", [27, 28, 31])
def test_a_long_zstd_window_costs_only_what_is_in_it(read, small_process, window_log):
    skippable = b"\x50\x2a\x4d\x18\x02\0\0\0ab"
    content = skippable + piped_zstd(b"0 1\n") + piped_zstd(b"1 2\n", window_log)
    assert edge_list(read(content, memory="2G")) == [(0, 1), (1, 2)]


def test_a_zstd_window_that_does_not_fit_names_the_memory(read, small_process):
    compressor = piping_compressor(31)
    start = compressor.compress(b"0 1\n" * (1 << 20)) + compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    line_breaks = (1 << 20 | 2).to_bytes(3, "little") + b"\n"  # a block that repeats one byte 2^17 times
    with pytest.raises(gformat.UsageError, match=r"at least 2\d\d\dM"):
        read(start + line_breaks * (1 << 14) + compressor.flush(), memory="1G")


def test_zstd_that_is_cut_anywhere_is_refused(read):
    first = piped_zstd(b"0 1\n")
    content = first + piped_zstd(b"1 2\n" * 50)
    for size in set(range(4, len(content))) - {len(first)}:
        with pytest.raises(gformat.InputError, match="cut off or damaged"):
            read(content[:size])


@pytest.mark.parametrize("change", [os.replace, lambda other, name: os.unlink(name)])
def test_a_map_is_stored_and_not_the_file_that_now_has_its_name(tmp_path, path, change):
    np.save(tmp_path / "x.npy", [1.0, 2.0])
    np.save(tmp_path / "other.npy", [8.0, 9.0])
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    change(tmp_path / "other.npy", tmp_path / "x.npy")
    gformat.write(path, [0], [1], node_data={"x": mapped})
    assert gformat.open(path).node_data["x"][:].tolist() == [1, 2]


def test_a_file_that_is_overwritten_while_open_is_an_error(tmp_path, path):
    for value, name in ((1, path), (2, tmp_path / "other.gf")):
        gformat.write(name, [0], [1], node_data={"a": [value] * 2, "b": [value] * 2})
    os.utime(path, (0, 0))  # so that the copy has another time, however coarse the clock
    graph = gformat.open(path, access="read")
    assert graph.node_data["a"][:].tolist() == [1, 1]
    shutil.copyfile(tmp_path / "other.gf", path)
    with pytest.raises(gformat.FileError, match="changed after this graph was opened"):
        graph.node_data["b"][:]


@pytest.mark.parametrize(("step", "name"), [("read", "edges.txt"), ("write", "x.npy")])
@pytest.mark.parametrize("change", [os.replace, shutil.copyfile])
def test_an_input_that_changes_while_it_is_read_is_an_error(save, tmp_path, path, step, name, change):
    for folder, value in (("in", 0), ("other", 1)):
        save(f"{value} 1", f"{folder}/edges.txt")
        np.save(tmp_path / folder / "x.npy", [value, value])
    os.utime(tmp_path / "in" / name, (0, 0))

    def progress(now, done, total):
        if now == step and (tmp_path / "other" / name).exists():
            change(tmp_path / "other" / name, tmp_path / "in" / name)

    with pytest.raises(gformat.FileError, match=f"{name} changed while it was being read"):
        gformat.convert(tmp_path / "in/edges.txt", path, node_data=tmp_path / "in/x.npy", progress=progress)
    assert not path.exists()


def test_pandas_may_be_half_imported_on_another_thread(save, tmp_path, monkeypatch):
    save("import time / time.sleep(0.3) / def isna(objects): return objects == 'gap'", "slow/pandas.py")
    monkeypatch.syspath_prepend(tmp_path / "slow")
    monkeypatch.setitem(sys.modules, "pandas", None)  # so that the real one, or none, is put back afterwards
    del sys.modules["pandas"]
    threading.Thread(target=importlib.import_module, args=["pandas"]).start()
    while "pandas" not in sys.modules:
        time.sleep(0.001)
    assert arrays._missing(np.array(["a", "gap"], object)).tolist() == [False, True]


def test_no_secret_of_an_input_reaches_an_error_a_log_or_a_file(save, tmp_path, path, caplog):
    save("0,1", "served/e.csv")
    caplog.set_level("DEBUG")
    with serve(tmp_path / "served") as server:
        url = server.url("e.csv?sig=SECRET").replace("//", "//me:P@SECRET@")
        interrupted(url, path)
        scratch = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
        gformat.convert(url, path, resume=True)
        server.fault = lambda number: 403
        with pytest.raises(gformat.FileError) as caught:
            gformat.convert(url, path, force=True)
    assert len(scratch) > 2
    assert not any(b"SECRET" in content for content in [*scratch, path.read_bytes()])
    assert "SECRET" not in "".join(traceback.format_exception(caught.value)) + caplog.text


def interrupted(url, path):
    def progress(step, done, total):
        if step == "write":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gformat.convert(url, path, resume=True, progress=progress)


@pytest.mark.parametrize("name", ["e.csv", "e.gf"])
def test_a_build_starts_afresh_if_a_url_has_new_content(save, tmp_path, path, name):
    def publish(src, dst):
        save(f"{src},{dst}", "e.csv")
        gformat.write(tmp_path / "e.gf", [src], [dst], force=True)

    with serve(tmp_path) as server:
        publish(0, 1)
        interrupted(server.url(name), path)
        publish(1, 0)
        gformat.convert(server.url(name), path, resume=True)
    assert edge_list(path) == [(1, 0)]


def test_a_build_resumes_if_only_the_signature_is_new(save, tmp_path, path, caplog):
    save("0,1", "e.csv")
    signatures = itertools.count()
    caplog.set_level("INFO", "gformat")
    with serve(tmp_path) as server:

        def redirect(number):
            asked, _ = server.requests[number]
            return None if "sig" in asked else (302, {"Location": f"/e.csv?sig={next(signatures)}"})

        server.fault = redirect
        interrupted(server.url("e.csv"), path)
        gformat.convert(server.url("e.csv"), path, resume=True)
    assert "resumed" in caplog.text
    assert edge_list(path) == [(0, 1)]


def test_a_large_gzip_file_is_read_whole_or_refused_and_leaves_no_thread(tmp_path, path):
    src, dst = np.random.default_rng(0).integers(10**5, size=(2, 400_000))
    text = "".join(map("{} {}\n".format, src.tolist(), dst.tolist())).encode()
    packed = gzip.compress(text[:1000], 1) + gzip.compress(text[1000:], 1)
    source = tmp_path / "edges.gz"
    threads = threading.active_count()
    source.write_bytes(packed)
    gformat.convert(source, path, threads=1)
    np.testing.assert_array_equal(gformat.open(path).to_arrow()["dst"], dst)
    for damaged in (packed[:-100], packed[:-8] + bytes(8), packed[:-5000] + b"\xff" * 5000):
        source.write_bytes(damaged)
        with pytest.raises(gformat.InputError, match="cut off or damaged"):
            gformat.convert(source, path, threads=1, force=True)
    assert threading.active_count() == threads
