"""Wrote 1.0.0.tar.xz: a fleet repository, its throwaway keys and a device's state folder, as that release leaves them.

Run it with the release's own code: PYTHONPATH=CHECKOUT:CHECKOUT/firmware_tools python write.py 1.0.0.tar.xz
"""

import functools
import http.server
import json
import os
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

from edge_eyes.models.status import model_status
from edge_eyes.models.store import Store
from edge_eyes.models.trial import TrialLog

from edge_eyes.cli import main as edge_eyes
from edge_eyes.models.bundle import builtin_path
from edge_eyes_fleet import repository
from edge_eyes_fleet.cli import main as edge_eyes_fleet

folder = Path(tempfile.mkdtemp())
os.environ |= {"EDGE_EYES_STATE_DIR": str(folder / "state"), "EDGE_EYES_DEVICE_ID": "cab-7"}
repository.ROOT_DAYS = DAYS = 36500  # so that the tests outlive it
handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder / "repo")
server = http.server.HTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()


def operate(command, *words):
    words = [command, folder / "repo", *words, "--keys", folder / "keys", "--days", DAYS]
    assert edge_eyes_fleet(list(map(str, words))) == 0


def update():
    words = ["--url", f"http://127.0.0.1:{server.server_port}", "--root", str(folder / "repo/root.json")]
    assert edge_eyes(["model", "update", *words]) == 0


def take(method, version, frames, crash=None):
    operate("publish", builtin_path(method), "--version", version)
    update()
    TrialLog(Store().trials, Store().read().methods[method].installed[-1].digest).close(frames, crash)


operate("init")
take("cascade", "1.1.0", 1000)
take("clued", "1.1.0", 1000)
take("clued", "1.2.0", 5, "IndexError: out of range")
operate("rotate", "timestamp")
take("clued", "1.3.0", 400)
operate("publish", builtin_path("clued"), "--version", "1.4.0", "--channel", "beta", "--rollout", "10")
operate("publish", builtin_path("clued"), "--version", "1.5.0")
operate("withdraw", "--version", "1.5.0")
update()
statuses = {method: model_status(method) | {"path": None} for method in ("cascade", "clued")}
(folder / "status.json").write_text(json.dumps(statuses, indent=1))
with tarfile.open(sys.argv[1], "w:xz") as archive:
    for path in sorted(folder.iterdir()):
        archive.add(path, path.name)
