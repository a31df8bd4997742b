import math

import numpy as np

import gformat
from gformat._store.store import open_store
from gformat._store.summary import summarize


def segments(path):
    return summarize(open_store(path), with_segments=True)["segments"]


def offset_of(path, key):
    (found,) = [segment["offset"] for segment in segments(path) if any(name.endswith(key) for name in segment["names"])]
    return found


def test_a_segment_starts_at_the_lcm_of_every_request(path):
    blobs = {"first": bytes(250), "second": gformat.Blob(b"x", align=3)}
    gformat.write(path, [], [], blobs=blobs, segment_alignment=128, align={"*second": 4})
    assert offset_of(path, "second") - offset_of(path, "first") >= 250
    assert offset_of(path, "second") % 384 == 0


def test_equal_blobs_are_stored_once_where_both_requests_hold(path):
    gformat.write(path, [], [], blobs={"one": gformat.Blob(b"same", align=7), "two": gformat.Blob(b"same", align=11)})
    assert offset_of(path, "one") == offset_of(path, "two")
    assert offset_of(path, "one") % 77 == 0
    assert path.read_bytes().count(b"same") == 1


def test_offsets_keep_their_alignment_with_names_of_every_length(path):
    for length in range(1, 65):
        blobs = {"a" * length: b"abc", "z": gformat.Blob(b"12345678", align=24)}
        numbers = np.array([0x1122334455667788] * 2)
        gformat.write(path, [0], [1], node_data={"n" * length: numbers}, blobs=blobs, segment_alignment=5, force=True)
        assert path.read_bytes().index(b"12345678") % math.lcm(5, 24) == 0
        assert path.read_bytes().index(numbers.tobytes()) % math.lcm(5, 8) == 0


def test_large_data_starts_on_a_sector_after_every_kind_of_writing(path, tmp_path):
    large = np.ones((2, 1 << 20), np.float32)
    gformat.write(path, [0], [1], num_partitions=2, node_data={"small": [1, 2], "x": large})
    gformat.update(path, node_data={"z": large})
    gformat.fetch(path, tmp_path / "one.gf", partitions=[1])
    for file, number in ((path, 0), (path, 1), (tmp_path / "one.gf", 1)):
        gformat.validate(file)
        assert offset_of(file, f"{number}/data/x") % 4096 == offset_of(file, f"{number}/data/z") % 4096 == 0
        assert offset_of(file, f"{number}/data/small") % 4096
