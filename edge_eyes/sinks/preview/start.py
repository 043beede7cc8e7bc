"""Opens the preview, and tells the user where it is."""

import logging
import socket
import sys

from edge_eyes.errors import os_reason
from edge_eyes.sinks.preview.controls import Tracker
from edge_eyes.sinks.preview.report import Source
from edge_eyes.sinks.preview.server import Preview
from edge_eyes.sinks.preview.token import new_token, stored_token, token_file
from edge_eyes.sinks.preview.verdict import Locate

logger = logging.getLogger(__name__)


def open_preview(
    host: str, port: int, tracker: Tracker, source: Source, *, camera: str, locate: Locate, rotate: int = 0
) -> Preview:
    """Serve the page. Only a terminal is shown the token. Raises InputError if the port cannot be had.

    `camera` is the name that a distance set on the page is stored under. `locate` searches a picture that has been
    turned over, and `rotate` is the turn that the pictures have had already.
    """
    try:
        token, hint = stored_token(), f"where TOKEN is in {token_file()}"
    except OSError as error:  # a full disk, or a state folder that belongs to the service
        token, hint = new_token(), f"but TOKEN is shown only on a terminal, since {token_file()}: {os_reason(error)}"
    preview = Preview(host, port, token, tracker, source, camera=camera, locate=locate, rotate=rotate)
    name = f"{socket.gethostname().partition('.')[0]}.local" if host in ("0.0.0.0", "::") else host
    address = f"http://{f'[{name}]' if ':' in name else name}:{preview.port}/?token="
    if sys.stderr.isatty():
        import segno

        segno.make(address + token, error="L", micro=False).terminal(sys.stderr, border=2, compact=True)
        print(f"preview at {address}{token}", file=sys.stderr)
    else:
        logger.info("preview at %sTOKEN, %s", address, hint)
    return preview
