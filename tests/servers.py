"""Real HTTP and S3 servers on loopback."""

import contextlib
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class RangeHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        server, file = self.server, self.server.folder / self.path.lstrip("/").partition("?")[0]
        server.headers.append(dict(self.headers))
        server.requests.append((self.path, self.headers.get("Range")))
        fault = server.fault(len(server.requests) - 1)
        if isinstance(fault, tuple):
            return self.send_head_alone(*fault)
        if isinstance(fault, int) or not file.is_file():
            return self.send_error(fault if isinstance(fault, int) else 404)
        size = file.stat().st_size
        asked = fault != "whole" and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if fault == "gzip" and "gzip" in self.headers.get("Accept-Encoding", ""):
            return self.send_head_alone(200, {"Content-Encoding": "gzip"})
        start, end = (int(asked[1]), min(int(asked[2] or size) + 1, size)) if asked else (0, size)
        if asked and start >= size:
            return self.send_error(416)
        self.send_response(206 if asked else 200)
        if asked:
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{size}")
        self.send_header("Content-Length", str(end - start))
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Type", self.guess_type(file))
        self.end_headers()
        if self.command == "GET":
            with file.open("rb") as stream, contextlib.suppress(ConnectionError):
                stream.seek(start)
                data = stream.read((end - start) // (2 if fault == "cut" else 1))
                data = data[:2000] if fault == "drop" else data
                server.sent += len(data)
                self.wfile.write(data)

    do_HEAD = do_GET

    def send_head_alone(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": "0"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serve(folder):
    """`fault(request number)` may give a status, a status and headers, "cut" for half a body, "drop" for its first
    2,000 bytes, "whole" to ignore the range, or "gzip" to ignore it where the client allows compression.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), RangeHandler) as server:
        server.folder, server.requests, server.sent, server.fault = folder, [], 0, lambda number: None
        server.headers = []
        server.url = lambda name: f"http://127.0.0.1:{server.server_port}/{name}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def s3_bucket(monkeypatch, files):
    """The bucket `graphs` on moto's server. Gives the storage options, and a list that grows with each request."""
    import requests
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    application, seen = DomainDispatcherApplication(create_backend_app), []

    def counting(environment, respond):
        seen.append(environment["PATH_INFO"])
        return application(environment, respond)

    server = make_server("127.0.0.1", 0, counting, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    try:
        requests.post(f"{endpoint}/moto-api/reset").raise_for_status()  # a process's servers share their objects
        requests.put(f"{endpoint}/graphs").raise_for_status()
        for name, data in files.items():
            requests.put(f"{endpoint}/graphs/{name}", data).raise_for_status()
        seen.clear()
        yield {"endpoint_url": endpoint, "key": "testing", "secret": "testing"}, seen
    finally:
        server.shutdown()
