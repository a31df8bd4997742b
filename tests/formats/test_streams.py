"""An input's bytes: long zstd windows, and sources that change under their names."""

import itertools
import os
import shutil

import numpy as np
import pytest
import zstandard

import gformat
from tests.graphs import edge_list
from tests.servers import serve


def piping_compressor(window_log):
    """As `zstd --long` in a pipe: the frame declares a window, and no size."""
    parameters = zstandard.ZstdCompressionParameters(window_log=window_log, write_checksum=True)
    return zstandard.ZstdCompressor(compression_params=parameters).compressobj()


def piped_zstd(data, window_log=20):
    compressor = piping_compressor(window_log)
    return compressor.compress(data) + compressor.flush()


@pytest.mark.parametrize("window_log", [27, 28, 31])
def test_a_long_zstd_window_costs_only_what_is_in_it(read, window_log):
    skippable = b"\x50\x2a\x4d\x18\x02\0\0\0ab"
    content = skippable + piped_zstd(b"0 1\n") + piped_zstd(b"1 2\n", window_log)
    assert edge_list(read(content, memory="2G")) == [(0, 1), (1, 2)]


def test_a_zstd_window_that_does_not_fit_names_the_memory(read):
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
