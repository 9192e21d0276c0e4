"""An HTTP server on loopback, with fault injection."""

import threading
import zlib
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    def __init__(self, files):
        self.files, self.faults, self.requests, self.address = files, {}, Counter(), ""
        self.supports_resume, self.offsets = False, []


@contextmanager
def serve_files(files):
    """`faults` maps a path to its next responses: "truncated", "truncated without length", "error page", a status
    code, a (status code, Retry-After) tuple, or bytes to send with status 200.
    """
    site = Site(files)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = site.files.get(self.path.lstrip("/"))
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()

        def do_GET(self):
            path = self.path.lstrip("/")
            site.requests[path] += 1
            fault = site.faults[path].pop(0) if site.faults.get(path) else None
            content = site.files.get(path)
            if content is None or isinstance(fault, int):
                self.send_error(fault or 404)
                return
            if isinstance(fault, tuple):
                self.send_response(fault[0])
                self.send_header("Retry-After", fault[1])
                self.end_headers()
                return
            content = fault if isinstance(fault, bytes) else content
            content = b"<!DOCTYPE html><html>Down for maintenance</html>" if fault == "error page" else content
            etag, size = f'"{zlib.crc32(content)}"', len(content)
            start = int(self.headers["Range"][6:-1]) if self.headers["If-Range"] == etag else 0
            content = content[start:]
            self.send_response(206 if start else 200)
            if start:
                self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
            if site.supports_resume:
                self.send_header("ETag", etag)
            site.offsets.append(start)
            if fault != "truncated without length":
                self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            is_truncated = fault in ("truncated", "truncated without length")
            self.wfile.write(content[: len(content) // 2] if is_truncated else content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
