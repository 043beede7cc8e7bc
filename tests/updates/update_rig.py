"""An operator's repository behind a real HTTP server on loopback, and a device that follows it."""

import dataclasses
import functools
import http.server
import shutil
import sys
import threading
import time
from pathlib import Path

from edge_eyes.cli import main as edge_eyes
from edge_eyes.models.bundle import builtin_path, load_bundle, save_bundle
from edge_eyes.updates.archive import pack
from edge_eyes.updates.channel import Release
from edge_eyes.updates.state import digest_of
from edge_eyes_fleet.cli import main as edge_eyes_fleet
from edge_eyes_fleet.keys import Keys
from edge_eyes_fleet.repository import Repository

EDGE_EYES = [sys.executable, "-m", "edge_eyes"]


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.add(self.headers["Authorization"])
        if self.server.login not in (None, self.headers["Authorization"]):
            return self.send_error(401)
        for part, misbehave in self.server.faults.items():
            if part in self.path:
                try:
                    return misbehave(self, Path(self.translate_path(self.path)).read_bytes())
                except ConnectionError:
                    return None
        return super().do_GET()

    def answer(self, content, length=None):
        self.send_response(200)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        self.faults = {}  # part of a path -> function(handler, true content)
        self.login, self.logins = None, set()  # the Authorization header that it asks for, and those that came
        self.closing = threading.Event()

    def handle_error(self, *_):
        pass  # clients are killed on purpose


class Fleet:
    def __init__(self, folder):
        self.folder, self.repository, self.keys = folder, folder / "repo", folder / "keys"
        assert self.repository.exists() or self.operate("init") == 0
        self.root = shutil.copy(self.repository / "root.json", folder / "trusted.json")
        self.server = Server(self.repository)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.update_words = ["model", "update", "--url", self.url, "--root", str(self.root)]

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def operate(self, command, *words):
        return edge_eyes_fleet([command, str(self.repository), *map(str, words), "--keys", str(self.keys)])

    def publish(self, version, *words, model=None):
        assert self.operate("publish", model or builtin_path("cascade"), "--version", version, *words) == 0

    def sign_unchecked(self, folder, archive=None):
        """What a faulty pipeline that holds the right keys could publish."""
        bundle = load_bundle(folder)
        release = Release(bundle.method, bundle.version, digest_of(bundle))
        with Repository.editing(self.repository, Keys(self.keys, self.repository)) as repository:
            repository.add_target(release.target, archive or pack(folder))
            repository.set_releases("stable", [*repository.channels()["stable"], release])
            repository.commit(365)

    def update(self, *words):
        return edge_eyes([*self.update_words, *words])


def copy_of_builtin(folder, version, method="cascade", **changes):
    bundle = dataclasses.replace(load_bundle(builtin_path(method)), **changes)
    save_bundle(folder, method, version, bundle.settings, bundle.files)
    return folder


def tracked_version():
    """Start as the service does, check that the model finds the demo's eyes, and say which model that was."""
    from edge_eyes import Tracker
    from edge_eyes.sources.demo import demo_frame, demo_pupils
    from edge_eyes.updates.hot_swap import LiveModel

    with LiveModel("cascade") as live:
        tracker = Tracker(model=live.bundle)
        [face] = tracker.update(demo_frame(0), 0)
    assert abs(face.right_eye.x - demo_pupils(0)[0][0]) < 5
    return tracker.model


def wait_until(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return outcome
