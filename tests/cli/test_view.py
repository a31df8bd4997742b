"""`gformat view` as a process. test_other_readers.py opens its page in a browser."""

import http.client
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

import gformat

VIEW = [sys.executable, "-m", "gformat", "view"]


@contextmanager
def viewing(*arguments, **environment):
    """Gives the address that is printed."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*VIEW, *map(str, arguments)], env=os.environ | environment, **pipes) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.communicate() == ("", "Press Ctrl-C to stop.\n")
        assert process.returncode == 0


def get(address, path, **headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_the_page_and_ranges_of_the_parts_are_served_and_nothing_else(path, tmp_path):
    gformat.write(path, [0, 1], [1, 2], num_partitions=2)
    parts = gformat.split(path, tmp_path / "parts")
    (tmp_path / "parts/notes.txt").write_text("private")
    with viewing(tmp_path / "parts", "--no-browser") as address:
        assert address.startswith("http://127.0.0.1:")
        root = urlsplit(address).path
        assert b"<title>gformat viewer</title>" in get(address, root)[2]
        first, second = json.loads(get(address, root + "files.json")[2])
        with open(parts[1], "rb") as file:
            content = file.read()
        status, headers, body = get(address, second, Range="bytes=4000-99999999")
        assert (status, body) == (206, content[4000:])
        assert headers["Content-Range"] == f"bytes 4000-{len(content) - 1}/{len(content)}"
        assert get(address, second, Range="bytes=99999999-99999999")[0] == 416
        assert get(address, second)[0] == 400
        for other in (
            "/",
            "/files.json",
            first.replace(root, "/guess/"),
            root + "0/notes.txt",
            root + "0/../notes.txt",
        ):
            assert get(address, other, Range="bytes=0-9")[::2] == (404, b"")

        os.replace(path, parts[1])
        assert get(address, second, Range="bytes=0-9")[1]["ETag"] != headers["ETag"]


def test_the_browser_gets_an_address_that_works_once(path, tmp_path):
    gformat.write(path, [0], [1])
    pipe = tmp_path / "address"
    os.mkfifo(pipe)
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{pipe}"\n')
    browser.chmod(0o700)
    with viewing(path, BROWSER=str(browser)) as address:
        given = urlsplit(pipe.read_text().strip()).path
        assert urlsplit(address).path.strip("/") not in given
        assert get(address, given)[1]["Location"] == address
        assert get(address, given)[0] == 404


@pytest.mark.parametrize(
    ("name", "message"), [("missing.gf", "no file"), (".", "no .gf file"), ("s3://bucket/g.gf", "gformat fetch")]
)
def test_what_is_no_local_file_is_refused(tmp_path, name, message):
    done = subprocess.run([*VIEW, name if "://" in name else tmp_path / name], capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr
