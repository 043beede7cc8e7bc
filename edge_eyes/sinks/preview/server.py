"""The preview's HTTP server. The page asks for each picture, so none is copied or encoded unless someone looks."""

import json
import logging
import secrets
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl

from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.results import Result
from edge_eyes.sinks.formats import json_line, to_json
from edge_eyes.sinks.preview.controls import Controls, Tracker
from edge_eyes.sinks.preview.feed import Feed
from edge_eyes.sinks.preview.report import Source, report
from edge_eyes.sinks.preview.verdict import Judge, Locate

MAX_CONNECTIONS = 32
PATIENCE_SECONDS = 10.0  # with a client that neither sends nor reads
SEND_BUFFER_BYTES = 2**16  # so that a slow client skips ahead, not falls megabytes behind
MAX_REQUEST_BYTES = 2**12
PAGE = Path(__file__).with_name("page")
PAGE_PARTS = ("style.css", "draw.js", "setup.js", "main.js")
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; img-src data:; connect-src 'self'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}

NO_TOKEN = "This address needs its token", "The address that you opened has no ?token=… at its end."
WRONG_TOKEN = "This token is wrong", "It is mistyped or cut short, or the device has a new one."
WHERE_TOKEN = "The whole address is on the terminal that runs edge-eyes, and the token is in the preview-token file."

logger = logging.getLogger(__name__)


class Preview:
    """The sink. `start.open_preview` explains the arguments."""

    def __init__(
        self,
        host: str,
        port: int,
        token: str,
        tracker: Tracker,
        source: Source,
        *,
        camera: str,
        locate: Locate,
        rotate: int = 0,
    ) -> None:
        self._feed, self._judge = Feed(), Judge(locate, rotate)
        self._source, self._method = source, tracker.method
        self._controls = Controls(self._feed, tracker, camera, is_fixed=source.kind in ("camera", "stream"))
        self._closed = False
        self._reporting = threading.Semaphore(MAX_CONNECTIONS)
        try:
            self._server = _Server(host, port, token, self._feed, self._controls, self._report)
        except (OSError, TypeError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"--preview cannot listen on {host}:{port}: {cause}; give it another HOST:PORT") from error
        self.port: int = self._server.server_address[1]
        threading.Thread(target=self._serve, name="preview", daemon=True).start()

    def write(self, result: Result, picture: Picture | None) -> None:
        if self._feed.has_viewers:
            self._feed.offer(result, picture)

    def wait_for_viewer(self) -> None:
        """For a file, which would be over before anyone had opened the page."""
        logger.info("the video starts when the preview is opened")
        self._feed.wait_for_viewer()

    def finish(self) -> None:
        """Tell the pages that the frames have run out. Without this, `close` tells them of a stop."""
        self._feed.end("ended")

    def close(self) -> None:
        self._feed.end("stopped")
        self._judge.close()
        if not self._closed:
            self._closed = True
            for _ in range(MAX_CONNECTIONS):  # a thread that is inside OpenCV when Python exits aborts the process
                self._reporting.acquire()
        with suppress(OSError):
            self._server.socket.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits for a connection
        self._server.server_close()

    def _report(self, query: dict[str, str]) -> dict[str, Any]:
        since = _whole_number(query.get("since")) if query.get("run") == self._feed.run else None
        face_id, picture = _whole_number(query.get("face")), query.get("picture") != "no"
        if self._closed or not self._reporting.acquire(blocking=False):
            raise ConnectionAbortedError
        try:
            answer = report(self._feed, self._source, self._judge, since or 0, face_id, picture)
        finally:
            self._reporting.release()
        return answer | {"method": self._method, "setup": self._controls.describe()}

    def _serve(self) -> None:
        # serve_forever would wake twice a second to see whether it should stop.
        with suppress(ValueError):  # the socket has just been closed
            while not self._closed:
                self._server.handle_request()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(
        self,
        host: str,
        port: int,
        token: str,
        feed: Feed,
        controls: Controls,
        report: Callable[[dict[str, str]], object],
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.token, self.feed, self.controls, self.report = token, feed, controls, report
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
        path, query = self._address()
        if not self._admit(query):
            return
        if path == "/":
            self._send(HTTPStatus.OK, "text/html; charset=utf-8", _page())
        elif path == "/frame":
            self._send(HTTPStatus.OK, "application/json", to_json(self.server.report(query)))
        elif path == "/results":
            self._stream_results()
        else:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"There are / and /results.\n")

    def do_POST(self) -> None:
        path, query = self._address()
        self.close_connection = True  # the body may be left unread
        length = _whole_number(self.headers.get("Content-Length")) or 0
        body = self.rfile.read(length) if length <= MAX_REQUEST_BYTES else b""
        if not self._admit(query):
            return
        if path not in self.server.controls.actions:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"There is nothing to change here.\n")
            return
        try:
            answer = self.server.controls.act(path, json.loads(body))
        except (ValueError, OverflowError, RecursionError) as error:
            cause = str(error) if isinstance(error, InputError) else "the request is not one that the page sends"
            self._send(HTTPStatus.BAD_REQUEST, "application/json", to_json({"error": cause}))
        else:
            self._send(HTTPStatus.OK, "application/json", to_json(answer))

    def log_message(self, format: str, *args: Any) -> None:
        """Every request holds the token, so none is logged."""

    def _address(self) -> tuple[str, dict[str, str]]:
        path, _, query = self.path.partition("?")
        return path, dict(parse_qsl(query))

    def _admit(self, query: dict[str, str]) -> bool:
        """True if the token is right. If not, the refusal has been sent."""
        token = query.get("token", "").strip()
        if secrets.compare_digest(token.encode(), self.server.token.encode()):
            return True
        self.close_connection = True
        title, cause = WRONG_TOKEN if token else NO_TOKEN
        if "text/html" in self.headers.get("Accept", ""):
            page = (PAGE / "refusal.html").read_text("utf-8").replace("TITLE", title).replace("CAUSE", cause)
            self._send(HTTPStatus.FORBIDDEN, "text/html; charset=utf-8", page.encode())
        else:
            self._send(HTTPStatus.FORBIDDEN, "text/plain", f"{title}. {WHERE_TOKEN}\n".encode())
        return False

    def _stream_results(self) -> None:
        feed = self.server.feed
        as_events = "text/event-stream" in self.headers.get("Accept", "")
        self.close_connection = True
        with feed.client() as client:
            self._start(HTTPStatus.OK, "text/event-stream" if as_events else "application/x-ndjson", None)
            while result := feed.take(client):
                line = json_line(result)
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
        if self.close_connection or self.server.feed.ending:
            self.send_header("Connection", "close")
        self.end_headers()


def _page() -> bytes:
    """In one piece, since a link to a script would need the token too."""
    page = (PAGE / "index.html").read_bytes()
    for name in PAGE_PARTS:
        page = page.replace(f"/* {name} */".encode(), (PAGE / name).read_bytes())
    return page


def _whole_number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 19 else None
