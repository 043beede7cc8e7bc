"""The secret in the preview's address."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from edge_eyes.device import state_dir
from edge_eyes.files import create


def new_token() -> str:
    return secrets.token_urlsafe(16)


def token_file() -> Path:
    return state_dir() / "preview-token"


def stored_token() -> str:
    """It is kept so that a bookmark outlives a restart, and replaced if it is damaged or others could read it."""
    path = token_file()
    with suppress(OSError, ValueError):
        token = path.read_text().strip()
        if not path.stat().st_mode & 0o077 and re.fullmatch(r"[\w-]{22,}", token, re.ASCII):
            return token
    token = new_token()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with os.fdopen(create(path, 0o600), "w") as file:
        file.write(token + "\n")
    return token
