"""Servers that misbehave, secrets in URLs, and listing folders."""

import email.utils
import logging
import os
import time
import traceback

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import gformat
from gformat._files import http, remote
from gformat._files.listing import files_below
from gformat._files.urls import without_secrets
from tests.servers import serve


@pytest.fixture
def server(path, tmp_path):
    gformat.write(path, [0], [1])
    with serve(tmp_path) as running:
        yield running


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between retries, which are recorded and not made."""
    made = []
    monkeypatch.setattr(remote, "time", type("Clock", (), {"sleep": made.append}))
    return made


@pytest.fixture
def memory(monkeypatch):
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    monkeypatch.setattr(MemoryFileSystem, "pseudo_dirs", [""])
    return fsspec.filesystem("memory")


def test_only_a_stall_ends_a_download(server, monkeypatch, pauses):
    system, _ = remote.file_system(server.url("g.gf"), {})
    assert system.client_kwargs["timeout"].total is None
    monkeypatch.setattr(http, "_STALL_SECONDS", 0.05)
    server.fault = lambda number: time.sleep(0.2) if number == 1 else None
    assert gformat.open(server.url("g.gf"), storage_options={"skip_instance_cache": True}).num_edges == 1
    assert pauses


def test_a_redirect_is_followed_as_it_is_spelt(server):
    def fault(number):
        asked, _ = server.requests[number]
        if asked == "/moved.gf":
            return 302, {"Location": "/g.gf?sig=a%2Fb"}
        return None if asked == "/g.gf?sig=a%2Fb" else 403

    server.fault = fault
    assert gformat.open(server.url("moved.gf")).num_edges == 1


def test_ranges_are_asked_for_without_compression(server):
    server.fault = lambda number: "gzip"
    assert gformat.open(server.url("g.gf"), storage_options={"headers": {"X-Other": "1"}}).num_edges == 1


@pytest.mark.parametrize("as_date", [False, True])
def test_a_server_may_ask_for_a_pause(server, pauses, as_date):
    later = email.utils.formatdate(time.time() + 20, usegmt=True) if as_date else "20"
    server.fault = lambda number: (429, {"Retry-After": later}) if sum(pauses) < 10 else None
    assert gformat.open(server.url("g.gf")).num_edges == 1
    assert len(pauses) == 1


@pytest.mark.parametrize("header", ['"api";r=0;t=55', "limit=100, remaining=0, reset=55"])
def test_a_rate_limit_is_waited_out(server, pauses, header):
    server.fault = lambda number: (429, {"RateLimit": header}) if sum(pauses) < 50 else None
    assert gformat.open(server.url("g.gf")).num_edges == 1
    assert pauses == [55]


def test_a_download_goes_on_where_its_connection_dropped(server, save, tmp_path):
    size = save(" / ".join(f"{n} {n + 1}" for n in range(3000)), "e.txt").stat().st_size
    server.fault = lambda number: "drop"
    gformat.convert(server.url("e.txt"), tmp_path / "new.gf")
    assert gformat.open(tmp_path / "new.gf").to_coo()[0].tolist() == list(range(3000))
    assert size <= server.sent < 2 * size


def test_a_download_does_not_join_two_versions(server, save, tmp_path):
    save(" / ".join(f"{n} {n + 1}" for n in range(3000)), "e.txt")

    def fault(number):
        if server.requests[number][1]:
            save(" / ".join(f"{n} {n + 2}" for n in range(4000)), "e.txt")
        return "drop"

    server.fault = fault
    with pytest.raises(gformat.FileError, match="changed on the server"):
        remote.download(server.url("e.txt"), tmp_path / "copy.txt", {})


def test_the_target_of_a_redirect_is_asked_until_it_expires_and_gets_no_token(server, tmp_path):
    with serve(tmp_path) as store:
        signature = ["first"]
        server.fault = lambda number: (302, {"Location": store.url(f"g.gf?sig={signature[0]}")})
        store.fault = lambda number: None if store.requests[number][0].endswith(signature[0]) else 403
        graph = gformat.open(server.url("g.gf"), storage_options={"headers": {"Authorization": "Bearer TOKEN"}})
        asked = len(server.requests)
        assert graph.in_degrees().tolist() == [0, 1]
        assert len(server.requests) == asked
        signature[0] = "second"
        assert graph.edges().edge_ids.tolist() == [0]
        assert len(server.requests) == asked + 1
    assert "TOKEN" in str(server.headers)
    assert "TOKEN" not in str(store.headers)


def test_a_pause_of_hours_is_not_waited_for(server, pauses):
    server.fault = lambda number: (503, {"Retry-After": "7200"})
    with pytest.raises(gformat.FileError, match="503"):
        gformat.open(server.url("g.gf"))
    assert not pauses


def test_an_object_that_shrinks_while_it_is_open_is_said_to_have_changed(server, path, pauses):
    gformat.write(path, range(9999), range(9999), force=True)
    graph = gformat.open(server.url("g.gf"))
    gformat.write(path, [0], [1], force=True)
    with pytest.raises(gformat.FileError, match="changed on the server"):
        graph.edges()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:P@W@host:8/g.gf?sig=a@b", "https://host:8/g.gf"),
        ("https://host:8/a@b.gf?token", "https://host:8/a@b.gf"),
        ("http://[::1]:8/a@b.gf", "http://[::1]:8/a@b.gf"),
        ("s3://KEY:SEC/RET@bucket/g.gf", "s3://bucket/g.gf"),
        ("s3://bucket/part-?.csv", "s3://bucket/part-?.csv"),
        ("az://box/g.gf?sv=1&sig=S", "az://box/g.gf"),
        ("zip://e.csv::ftp://me:PW@host/a.zip", "zip://e.csv::ftp://host/a.zip"),
        ("folder//me@home?.gf", "folder//me@home?.gf"),
    ],
)
def test_a_url_is_shown_without_secrets(url, shown):
    assert without_secrets(url) == shown


@pytest.mark.parametrize("fault", [403, 404, 503, "whole", "cut", (302, {"Location": "/g.gf?sig=SECRET"})])
def test_no_secret_reaches_a_traceback_or_a_log(server, tmp_path, pauses, caplog, fault):
    url = server.url("g.gf?sig=SECRET").replace("//", "//me:P@SSWORD@")
    server.fault = lambda number: fault
    caplog.set_level(logging.DEBUG)
    for call in (gformat.open, gformat.validate, lambda url: gformat.fetch(url, tmp_path / "copy.gf")):
        with pytest.raises(gformat.FileError) as caught:
            call(url)
        shown = "".join(traceback.format_exception(caught.value)) + repr(caught.value.__context__) + caplog.text
        assert "SECRET" not in shown
        assert "SSWORD" not in shown


def test_no_secret_in_a_stores_own_message_is_passed_on(pauses):
    class Talkative(fsspec.AbstractFileSystem):
        def info(self, path):
            raise OSError(f"refused {self.storage_options} for {path}")

    fsspec.register_implementation("talkative", Talkative, clobber=True)
    url, options = "talkative://me:PASSWORD@host/g.gf", {"client": {"token": "SECRET", "region": "north"}}
    with pytest.raises(gformat.FileError, match=r"refused.*north") as caught:
        gformat.open(url, storage_options=options)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))
    assert "PASSWORD" not in str(caught.value)


def test_a_local_listing_follows_links_but_lists_no_file_twice(save, tmp_path):
    for name in ("d/a.csv", "d/real/.c.csv", "elsewhere/b.csv"):
        save("", name)
    for link, target in {"d/sub": "elsewhere", "d/again": "d/real", "elsewhere/loop": "d"}.items():
        os.symlink(tmp_path / target, tmp_path / link)
    assert list(files_below(str(tmp_path / "d"))) == ["a.csv", "real/.c.csv", "sub/b.csv"]
    assert files_below(str(tmp_path / "d"), recursive=False) == {"a.csv": str(tmp_path / "d/a.csv")}


def test_a_remote_listing_is_fresh_keeps_the_host_and_skips_markers(memory):
    class Hosted(MemoryFileSystem):
        listed = None

        @classmethod
        def _strip_protocol(cls, path):
            return path.removeprefix("hosted://box").rstrip("/")

        def find(self, path, **options):
            self.listed = self.listed or [*super().find(path, **options), "/d/", "/d/sub/"]
            return self.listed

        def invalidate_cache(self, path=None):
            self.listed = None

    fsspec.register_implementation("hosted", Hosted, clobber=True)
    memory.pipe({"/d/a.csv": b"", "/dd/c.csv": b""})
    assert files_below("hosted://box/d") == {"a.csv": "hosted://box/d/a.csv"}
    memory.pipe("/d/sub/b.csv", b"")
    assert list(files_below("hosted://box/d/").values()) == ["hosted://box/d/a.csv", "hosted://box/d/sub/b.csv"]
    assert files_below("memory://d/a.csv") == files_below("memory://none") == {}
