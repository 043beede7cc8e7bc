"""The preview's HTTP server. The page asks for each picture, so none is copied or encoded unless someone looks."""

import secrets
import socket
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs

from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.results import Result
from edge_eyes.sinks.formats import json_line, to_json
from edge_eyes.sinks.preview.feed import Feed

MAX_CONNECTIONS = 32
PATIENCE_SECONDS = 10.0  # with a client that neither sends nor reads, and with a frame that does not come
SEND_BUFFER_BYTES = 2**16  # so that a slow client skips ahead, not falls megabytes behind
CLOSE_SECONDS = 0.1
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; img-src data:; connect-src 'self'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}


class Preview:
    def __init__(self, host: str, port: int, token: str) -> None:
        self._feed = Feed()
        try:
            self._server = _Server(host, port, token, self._feed)
        except (OSError, TypeError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"--preview cannot listen on {host}:{port}: {cause}; give it another HOST:PORT") from error
        self.port: int = self._server.server_address[1]
        threading.Thread(target=self._serve, name="preview", daemon=True).start()

    def write(self, result: Result, picture: Picture | None) -> None:
        if self._feed.clients:
            self._feed.offer(result, picture)

    def close(self) -> None:
        self._feed.close(CLOSE_SECONDS)
        with suppress(OSError):
            self._server.socket.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits for a connection
        self._server.server_close()

    def _serve(self) -> None:
        # serve_forever would wake twice a second to see whether it should stop.
        with suppress(ValueError):  # the socket has just been closed
            while not self._feed.closed:
                self._server.handle_request()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, host: str, port: int, token: str, feed: Feed) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.token = token
        self.feed = feed
        self._places = threading.Semaphore(MAX_CONNECTIONS)
        super().__init__((host, port), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            request.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
            super().finish_request(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # clients come and go
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = PATIENCE_SECONDS
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        token = parse_qs(query).get("token", [""])[0]
        if not secrets.compare_digest(token.encode(), self.server.token.encode()):
            self.close_connection = True
            self._send(HTTPStatus.FORBIDDEN, "text/plain", b"This address needs its token: /?token=...\n")
        elif path == "/":
            self._send(HTTPStatus.OK, "text/html; charset=utf-8", _page())
        elif path == "/frame":
            self._send_frame()
        elif path == "/results":
            self._stream_results()
        else:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"There are /, /frame and /results.\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Every request holds the token, so none is logged."""

    def _send_frame(self) -> None:
        from edge_eyes.sinks.preview.view import view

        with self.server.feed.client(wants_picture=True) as client:
            frame = self.server.feed.take(client, PATIENCE_SECONDS)
        if frame is None:
            self.close_connection = True
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, "text/plain", b"No frames are coming.\n")
        else:
            self._send(HTTPStatus.OK, "application/json", to_json(view(*frame)))

    def _stream_results(self) -> None:
        feed = self.server.feed
        as_events = "text/event-stream" in self.headers.get("Accept", "")
        self.close_connection = True
        with feed.client(wants_picture=False) as client:
            self._start(HTTPStatus.OK, "text/event-stream" if as_events else "application/x-ndjson", None)
            while (frame := feed.take(client, PATIENCE_SECONDS)) or not feed.closed:
                if frame:
                    line = json_line(frame[0])
                    self.wfile.write(b"data: %b\n" % line if as_events else line)

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self._start(status, kind, len(content))
        self.wfile.write(content)

    def _start(self, status: HTTPStatus, kind: str, length: int | None) -> None:
        self.send_response_only(status)
        for name, value in {"Content-Type": kind, **HEADERS}.items():
            self.send_header(name, value)
        if length is not None:
            self.send_header("Content-Length", str(length))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()


def _page() -> bytes:
    folder = Path(__file__).parent
    return (folder / "page.html").read_bytes().replace(b"/* page.js */", (folder / "page.js").read_bytes())
