"""Serves a folder on the loopback address, as a web server or a bucket does, faults included."""

import os
import sys
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

import pytest

from stoker import storage
from stoker._io.storage import remote, settings

_PAGE = 3


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.requests.append((self.command, self.path, self.headers))
        server.connections.add(self.client_address)
        fault = None
        with suppress(IndexError):
            fault = server.faults.popleft() if self.command == "GET" else None
        time.sleep(server.delay)
        path, query = server.root / unquote(url.path)[1:], parse_qs(url.query)
        if reply := server.intercept(self):
            self._reply(*reply)
        elif isinstance(fault, int):
            self._begin(fault, 0)
        elif "list-type" in query:
            self._list(path, query.get("prefix", [""])[0], query.get("continuation-token", [0])[0])
        elif not path.is_file():
            self._begin(404, 0)
        else:
            self._send(path, fault)

    do_HEAD = do_PROPFIND = do_GET

    def _reply(self, code, headers=None, body=b""):
        is_chunked = "Transfer-Encoding" in (headers or {})
        self._begin(code, None if is_chunked else len(body), headers)
        self.wfile.write(body * (self.command != "HEAD"))

    def _send(self, path, fault):
        facts = path.stat()
        start, end, code = 0, facts.st_size, 200
        headers = {"ETag": f'"{facts.st_mtime_ns}"', "Last-Modified": formatdate(0, usegmt=True)}
        headers = headers if self.server.tells_versions else {}
        if self.headers["Range"] and self.server.gives_ranges and fault != "ignores ranges":
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            if first >= end:
                return self._begin(416, 0)
            start, end, code = first, min(last + 1, end), 206
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{facts.st_size}"
        sent = (end - start) // 2 if fault in ("short", "cut") else end - start
        self._begin(code, sent if fault == "short" else end - start, headers)
        self.close_connection |= fault == "cut"
        if self.command == "GET" and sent > 0:
            with path.open("rb") as file:
                self.connection.sendfile(file, start, sent)

    def _list(self, bucket, prefix, token):
        keys = sorted(p.relative_to(bucket).as_posix() for p in bucket.rglob("*") if p.is_file())
        keys, first = [key for key in keys if key.startswith(prefix)], int(token)
        body = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{(bucket / key).stat().st_size}</Size>"
            "<LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
            for key in keys[first : first + _PAGE]
        )
        if first + _PAGE < len(keys):
            body += f"<NextContinuationToken>{first + _PAGE}</NextContinuationToken>"
        contents = f"<ListBucketResult>{body}</ListBucketResult>".encode()
        self._begin(200, len(contents))
        self.wfile.write(contents)

    def _begin(self, code, size, headers=None):
        self.send_response(code)
        for name, value in {"Content-Length": size, **(headers or {})}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


class FileServer(ThreadingHTTPServer):
    """Each GET takes one of `faults`: a status, "short", "cut", "ignores ranges" or None.

    `intercept` gets each request first, and may answer it with a status, headers and a body.
    """

    request_queue_size = 256

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.delay = Path(root), 0.0
        self.faults, self.requests, self.connections = deque(), [], set()
        self.gives_ranges = self.tells_versions = True
        self.intercept = lambda request: None
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *where):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*where)

    def gets(self):
        return sum(command == "GET" for command, _, _ in self.requests)


def configure_buckets(endpoint, **options):
    """Points every scheme at a loopback endpoint, with dummy credentials."""
    keys = {"access_key_id": "dummy", "secret_access_key": "dummy", "region": "us-east-1"}
    storage.configure("s3://", endpoint=endpoint, **keys, **options)
    storage.configure("gs://", base_url=endpoint, bearer_token="x", skip_signature=True, **options)
    storage.configure("az://", endpoint=endpoint, account_name="x", account_key="eA==", **options)


@contextmanager
def isolated():
    """Keeps the machine's own proxies and cloud settings out, and shortens the pauses."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "AZURE_", "GOOGLE_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setattr(settings, "_by_prefix", dict(settings._by_prefix))
        patch.setattr(remote, "_FIRST_PAUSE", 0.001)
        yield


@contextmanager
def serving(root):
    with isolated(), FileServer(root) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        configure_buckets(server.url)
        try:
            yield server
        finally:
            server.shutdown()
