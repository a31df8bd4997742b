"""Serves the viewer's page, and some files by ranges, to a browser on this computer.

Python's own file server knows no ranges, and would serve a whole folder. viewer.html is built from readers/ts/viewer.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from pathlib import Path
from urllib.parse import quote

_HOST = "127.0.0.1"


class ViewerServer(ThreadingHTTPServer):
    """Every path starts with a random secret, so other users and other pages in the browser get nothing."""

    def __init__(self, paths: list[Path], port: int) -> None:
        super().__init__((_HOST, port), _Handler)
        self.root = f"/{secrets.token_urlsafe()}/"
        self.files = {f"{self.root}{number}/{quote(os.fsencode(path.name))}": path for number, path in enumerate(paths)}
        self.redirects: dict[str, str] = {}
        self.address = f"http://{_HOST}:{self.server_port}{self.root}#served"

    def address_for_one_visit(self) -> str:
        """For a browser's command line, which other users can read for as long as it runs."""
        path = f"/{secrets.token_urlsafe()}"
        self.redirects[path] = self.address
        return f"http://{_HOST}:{self.server_port}{path}"


class _Handler(BaseHTTPRequestHandler):
    server: ViewerServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each small answer would wait 40 ms between its head and its body

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the page drops the requests that it no longer needs
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """One view makes hundreds of requests."""

    def do_GET(self) -> None:
        server = self.server
        if self.path in server.files:
            self._send_range(server.files[self.path])
        elif self.path == server.root:
            self._send_body("text/html", resources.files("gformat._cli").joinpath("viewer.html").read_bytes())
        elif self.path == server.root + "files.json":
            self._send_body("application/json", json.dumps(list(server.files)).encode())
        elif target := server.redirects.pop(self.path, None):
            self._send_head(HTTPStatus.SEE_OTHER, 0, {"Location": target})
        else:
            self._send_head(HTTPStatus.NOT_FOUND, 0, {})

    def _send_head(self, status: HTTPStatus, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        always = {"Content-Length": str(length), "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        for name, value in (always | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _send_body(self, content_type: str, body: bytes) -> None:
        self._send_head(HTTPStatus.OK, len(body), {"Content-Type": content_type})
        self.wfile.write(body)

    def _send_range(self, path: Path) -> None:
        wanted = re.fullmatch(r"bytes=(\d{1,20})-(\d{1,20})", self.headers.get("Range", ""))
        if not wanted:
            self._send_head(HTTPStatus.BAD_REQUEST, 0, {})
            return
        try:
            file = path.open("rb")
        except OSError:
            self._send_head(HTTPStatus.NOT_FOUND, 0, {})
            return
        with file:
            stat = os.fstat(file.fileno())
            first, last = int(wanted[1]), min(int(wanted[2]), stat.st_size - 1)
            # By the tag, the page notices a file that has changed.
            headers = {"Content-Type": "application/octet-stream", "ETag": f'"{stat.st_ino}-{stat.st_mtime_ns}"'}
            if first > last:
                headers["Content-Range"] = f"bytes */{stat.st_size}"
                self._send_head(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, 0, headers)
                return
            headers["Content-Range"] = f"bytes {first}-{last}/{stat.st_size}"
            self._send_head(HTTPStatus.PARTIAL_CONTENT, last - first + 1, headers)
            self.connection.sendfile(file, first, last - first + 1)
