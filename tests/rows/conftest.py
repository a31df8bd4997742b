import contextlib

import pytest

import gformat
from gformat._files import sources
from gformat._files.scattered import aio, local
from gformat._store import plan
from tests.servers import serve

SMALL_CACHE = 40_000  # a small part of the graphs of these tests


def _no_room(monkeypatch):
    monkeypatch.setattr(plan, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(plan, "free_bytes", lambda: 0)


WAYS = [
    "mapped",
    "too large",
    "read",
    "direct",
    "direct, whole cache",
    "direct, no cache",
    "direct, on threads",
    "direct, refused",
    "direct, one by one",
    "compressed",
    "compressed, whole cache",
    "partly compressed",
    "parts",
    "url",
    "url, compressed",
]


@pytest.fixture(params=WAYS)
def opener(request, tmp_path, monkeypatch):
    """Writes a model, and opens it in each way that rows can be read."""
    way = request.param
    options = {"cache": SMALL_CACHE}
    if way.startswith("direct") or way == "parts":
        options["access"] = "direct"
    if way == "read":
        options["access"] = "read"
    if way == "too large":
        _no_room(monkeypatch)
    if way.endswith("whole cache"):
        options["cache"] = "64M"
    if way.endswith("no cache"):
        options["cache"] = 0
    if way.endswith(("on threads", "one by one")):
        monkeypatch.setattr(aio, "CALLS", None)
    if way.endswith("one by one"):
        monkeypatch.setattr(local, "HAS_PREAD", False)
    if way.endswith("refused"):
        monkeypatch.setattr(sources, "DIRECT", 0)

    with contextlib.ExitStack() as stack:

        def open_model(model, **write_options):
            if "compressed" in way:
                write_options["compress"] = True
            if way == "partly compressed":
                write_options["compress"] = {"*/1": 3}
            location = model.write(tmp_path / "g.gf", **write_options)
            if way == "parts":
                location = gformat.split(location, tmp_path / "parts")
            if way.startswith("url"):
                location = stack.enter_context(serve(tmp_path)).url("g.gf")
            return stack.enter_context(gformat.open(location, **options))

        yield open_model
