"""The one place that names a network address in messages: by scheme, host and port, and nothing else.

Cameras and servers take passwords in the user part, the path and the query, and a mistyped address can put one
anywhere. So no message repeats an address, or what a library said about it.
"""

import os
import re
from urllib.parse import SplitResult, urlsplit

from edge_eyes.errors import InputError

_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+(%\w+)?")
_LIKE_AN_ADDRESS = re.compile(
    r":/|:\\\\"  # a scheme, with both slashes or not
    r"|:.*@"  # user:password@host
    r"|^\W*(rtsp|rtmp|http|mqtt|srt|udp|tcp)s?\W*[:;]"
    r"|(pass\w*|pwd?|token|key|secret|auth\w*)=",
    re.IGNORECASE | re.DOTALL,
)


def looks_like_address(text: str) -> bool:
    """True for an address and for what may be a mistyped one, which no message may repeat either."""
    return _LIKE_AN_ADDRESS.search(text) is not None


def split_address(address: str, what: str = "the address") -> SplitResult:
    """Parse SCHEME://[USER:PASSWORD@]HOST[:PORT]..., less any space around it.

    Raises InputError, which speaks of `what` and repeats nothing of the address.
    """
    text = address.strip()
    try:
        parts = urlsplit(text)
        parts.port  # noqa: B018 (reading it checks it)
        if parts.scheme and _HOST.fullmatch(parts.hostname or "") and text.isprintable():
            return parts
    except ValueError:
        pass
    raise InputError(
        f"{what} is not like SCHEME://[USER:PASSWORD@]HOST[:PORT]/PATH; "
        "in a user's name or a password, write / ? # @ as %2F %3F %23 %40"
    )


def name_address(address: str) -> str:
    """`rtsp://camera.local:554`, or "the address" where the host cannot be told from a password. Never raises."""
    try:
        parts = split_address(address)
    except InputError:
        return "the address"
    host = parts.hostname or ""
    before, at, _ = f"{parts.path}?{parts.query}#{parts.fragment}".partition("@")
    # In user:12/34@host, what parses as the host is the login. In camera.local/?user=me@example.org it is the host.
    if at and not ("=" in before and (parts.port is None or "." in host or host == "localhost")):
        return f"the {parts.scheme} address"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{f':{parts.port}' if parts.port else ''}"


def name_location(location: str | os.PathLike[str]) -> str:
    """For a value that may be a path or an address: a path as it is, and anything else as `name_address` has it."""
    text = os.fspath(location)
    return name_address(text) if looks_like_address(text) and not os.path.lexists(text) else text
