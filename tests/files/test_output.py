"""Outputs: never a URL, never open when renamed, and nothing left for good by a kill."""

import multiprocessing
import os
import traceback
from pathlib import Path

import pytest

import gformat
from gformat._files import output

WRITERS = {
    "write": lambda source, target: gformat.write(target, [0], [1]),
    "convert": gformat.convert,
    "fetch": gformat.fetch,
    "split": gformat.split,
    "export": lambda source, target: gformat.export(source, target, format="csv"),
    "shuffle": lambda source, target: gformat.shuffle(source, target, seed=0),
}


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gformat.write("g.gf", range(8), range(8), num_partitions=4)
    return "g.gf"


def everything():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_url_is_refused_as_an_output_without_showing_its_secrets(source, name):
    url = "memory://me:PASSWORD@bucket/out?sig=SECRET"
    with pytest.raises(gformat.UsageError, match="cannot write to the URL") as caught:
        WRITERS[name](source, url)
    shown = "".join(traceback.format_exception(caught.value))
    assert "PASSWORD" not in shown
    assert "SECRET" not in shown
    assert everything() == ["g.gf"]


@pytest.mark.parametrize("name", ["write", "fetch", "split"])
def test_no_file_is_open_when_it_is_renamed_or_removed(source, monkeypatch, name):
    """Windows refuses both, and has no files without a name."""

    def as_on_windows(call):
        def refusing(path, *arguments, **options):
            open_files = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            if os.path.realpath(path) in open_files:
                raise PermissionError(f"{path} is open")
            return call(path, *arguments, **options)

        return refusing

    monkeypatch.delattr(os, "O_TMPFILE")
    monkeypatch.setattr(os, "replace", as_on_windows(os.replace))
    monkeypatch.setattr(os, "unlink", as_on_windows(os.unlink))
    WRITERS[name](source, "out")
    gformat.validate("out")
    assert sorted(os.listdir()) == ["g.gf", "out"]


def killed(call):
    process = multiprocessing.get_context("fork").Process(target=call)
    process.start()
    process.join()
    assert process.exitcode == 9


def test_a_split_clears_what_a_killed_one_left(source):
    def progress(step, done, total):
        if step == "part-00002.gf":
            os._exit(9)

    killed(lambda: gformat.split(source, "parts", progress=progress))
    assert list(Path("parts").rglob("*.tmp"))
    assert not list(Path("parts").glob("part-*"))
    parts = gformat.split(source, "parts")
    assert everything() == ["g.gf", "parts", *map(str, parts)]


@pytest.mark.parametrize("unnamed_files", [True, False])
def test_a_write_clears_what_a_killed_one_left(source, monkeypatch, unnamed_files):
    def write_and_die():
        with output.new_file("out.gf", False) as file:
            file.write(0, b"half")
            os._exit(9)

    if not unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE")
    killed(write_and_die)
    assert (everything() == ["g.gf"]) == unnamed_files
    gformat.write("out.gf", [0], [1])
    assert everything() == ["g.gf", "out.gf"]
