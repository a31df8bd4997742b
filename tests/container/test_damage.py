import errno
import resource
import subprocess
import sys

import numpy as np
import pytest

import gformat
from gformat._files.output import Output
from tests.graphs import random_model

BETWEEN_SLOTS = range(128, 4080)  # zeros that nothing reads, of which a sample will do


def content(path):
    with gformat.open(path) as graph:
        edges = graph.edges()
        arrays = [
            edges.src,
            edges.dst,
            edges.edge_ids,
            edges.weights,
            *edges.edge_data.values(),
            graph.node_data["x"][:],
        ]
        ids = graph.ids.to_original(np.arange(graph.num_nodes)).tolist()
        return [array.tolist() for array in arrays], ids, dict(graph.metadata), bytes(graph.blobs["b"])


@pytest.mark.parametrize("compress", [False, True])
def test_every_flipped_byte_and_every_cut_is_reported_or_harmless(path, compress):
    options = {"original_ids": list("abcde"), "blobs": {"b": bytes(200)}, "metadata": {"k": "v"}}
    data = random_model(5, 40, 2).write(path, compress=compress, segment_alignment=8, **options).read_bytes()
    expected = content(path)
    offsets = [at for at in range(len(data)) if at not in BETWEEN_SLOTS or at % 97 == 0]
    flips = (data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in offsets)
    cuts = (data[:at] for at in offsets)
    for cut, variants in enumerate([flips, cuts]):
        for damaged in variants:
            path.unlink()  # ext4 flushes a file that is written over, which would take most of the time
            path.write_bytes(damaged)
            try:
                gformat.validate(path, threads=1)
            except gformat.FormatError:
                continue
            assert not cut
            assert content(path) == expected


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:-9], "cut off"),
        (lambda data: b"0 1\n" * 2000, "not a gformat"),
        (lambda data: b"PAR1" + bytes(5000), "PAR1.*gformat convert"),
        (lambda data: data.replace(b"\r\n", b"\n"), "copied as text"),
        (lambda data: data.replace(b"\n", b"\r\n"), "copied as text"),
        (lambda data: data.decode(errors="replace").encode(), "copied as text"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "git lfs pull"),
    ],
)
def test_the_cause_is_named(model, path, damage, message):
    path.write_bytes(damage(model.write(path).read_bytes()))
    with pytest.raises(gformat.FormatError, match=message):
        gformat.open(path)


def test_verify_checks_what_is_opened(model, path):
    data = bytearray(model.write(path).read_bytes())
    data[data.index(model.x[50].tobytes())] ^= 1
    path.write_bytes(data)
    assert gformat.open(path, partitions=[0], verify=True).node_data["x"][0].tolist() == model.x[0].tolist()
    with pytest.raises(gformat.FormatError, match="checksum"):
        gformat.open(path, verify=True).node_data["x"][50]


@pytest.mark.parametrize("failure", [gformat.FileError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_at_any_point_leaves_the_old_file(model, path, monkeypatch, failure):
    gformat.write(path, [0], [1])
    old, left = path.read_bytes(), [0]

    def failing(original):
        def step(*arguments):
            left[0] -= 1
            if left[0] < 0:
                raise failure
            return original(*arguments)

        return step

    for name in ("write", "resize", "sync"):
        monkeypatch.setattr(Output, name, failing(getattr(Output, name)))
    for steps in range(1000):
        left[0] = steps
        try:
            model.write(path, threads=1)
        except (gformat.FileError, KeyboardInterrupt):
            assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], old)
        else:
            break
    assert steps > 5
    model.check(gformat.open(path))


def test_a_real_limit_on_file_size(save, path):
    source = save("\n".join(f"{n} {n}" for n in range(50_000)))
    gformat.convert(source, path)
    old = path.read_bytes()
    done = subprocess.run(
        [sys.executable, "-m", "gformat", "convert", source, path, "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(old) - 5000,) * 2),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, f"error: cannot write {path}: File too large")
    assert (sorted(path.parent.iterdir()), path.read_bytes()) == ([source, path], old)
