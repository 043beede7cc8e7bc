"""Verified downloads from a TUF repository, within limits of size and time, and a plain cause for each refusal."""

import base64
import codecs
import logging
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote_to_bytes

from tuf.api import exceptions
from tuf.api.serialization import DeserializationError
from tuf.ngclient import Updater, Urllib3Fetcher
from tuf.ngclient._internal.proxy import ProxyEnvironment
from urllib3.exceptions import HTTPError, MaxRetryError, NewConnectionError, ProtocolError

from edge_eyes.addresses import name_address, split_address
from edge_eyes.errors import InputError
from edge_eyes.files import sync
from edge_eyes.updates.archive import MAX_ARCHIVE_BYTES
from edge_eyes.updates.state import UpdateError, now

STALL_SECONDS = 10


class _OutOfTime(BaseException):
    """No Exception, so that no library retries or wraps it."""


def split_login(url: str) -> tuple[str, bytes | None]:
    """The repository's address without its user and password, and those as USER:PASSWORD.

    Raises UpdateError, which repeats nothing of the URL.
    """
    try:
        parts = split_address(url, "the repository's URL")
    except InputError as error:
        raise UpdateError(str(error)) from None
    if parts.scheme not in ("http", "https"):
        raise UpdateError("the repository's URL must start with http:// or https://")
    # Where a password has one of these unescaped, what parses as the host is the user's name.
    if "?" in url or "#" in url or "@" in parts.path:
        raise UpdateError(
            "the repository's URL cannot have a ?query, a #fragment or an @ in its path; "
            "in a user's name or a password, write / ? # @ as %2F %3F %23 %40"
        )
    login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}") if "@" in parts.netloc else None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}", login


class _Fetcher(Urllib3Fetcher):
    """python-tuf's own, which takes no login. urllib3 leaves the header out when it is sent on to another server."""

    def __init__(self, login: bytes | None) -> None:
        super().__init__(socket_timeout=STALL_SECONDS)
        authorization = {"Authorization": f"Basic {base64.b64encode(login).decode()}"} if login else {}
        self._proxy_env = ProxyEnvironment(headers={"User-Agent": "edge-eyes", **authorization})


class Client:
    def __init__(self, url: str, root: bytes, metadata: Path, timeout: float) -> None:
        """Brings the trusted metadata up to date, or raises UpdateError. `timeout` bounds that, and each download."""
        address, login = split_login(url)
        self._server, self._timeout = name_address(address), timeout
        logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns at each retry
        for leftover in metadata.glob("tmp*"):
            if re.fullmatch(r"tmp\w{8}", leftover.name):  # as python-tuf names them
                leftover.unlink()
        try:
            self._updater = Updater(
                str(metadata),
                f"{address}/metadata/",
                target_base_url=f"{address}/targets/",
                fetcher=_Fetcher(login),
                bootstrap=root.removeprefix(codecs.BOM_UTF8),
            )
        except exceptions.RepositoryError as error:
            raise UpdateError(f"the trusted root is not a repository's root.json: {error}") from error
        with self._limits("the metadata"):
            self._updater.refresh()
        sync(*metadata.rglob("*.json"), metadata)  # these are what unmask a replay

    def download(self, target: str, scratch: Path) -> bytes:
        with self._limits(target):
            signed = self._updater.get_targetinfo(target)
            if signed is None:
                raise UpdateError(f"the repository has no {target}")
            if signed.length > MAX_ARCHIVE_BYTES:
                raise UpdateError(f"{target} is {signed.length} bytes, over the limit of {MAX_ARCHIVE_BYTES}")
            return Path(self._updater.download_target(signed, str(scratch / "download"))).read_bytes()

    @contextmanager
    def _limits(self, what: str) -> Iterator[None]:
        def give_up(*_: object) -> None:
            raise _OutOfTime

        # A socket's timeout alone would let a server send one byte at a time for ever.
        previous = signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, min(self._timeout, 86400))
        try:
            yield
        except _OutOfTime:
            raise UpdateError(f"the download of {what} stalled: not finished in {self._timeout:g} s") from None
        except (exceptions.RepositoryError, exceptions.DownloadError, HTTPError) as error:
            raise UpdateError(_explain(error, what, self._server)) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)


def _explain(error: Exception, what: str, server: str) -> str:
    origin = error.__cause__ or error
    if isinstance(origin, MaxRetryError):
        origin = origin.reason or origin
    match error:
        case exceptions.ExpiredMetadataError():
            return f"the metadata has expired ({error}): renew the repository, or set this clock, which says {now()}"
        case exceptions.BadVersionNumberError():
            return f"the server replayed older metadata than this device has seen ({error})"
        case exceptions.UnsignedMetadataError():
            return f"the metadata has no valid signature: it was changed, or signed with a wrong key ({error})"
        case exceptions.LengthOrHashMismatchError() if "length" in str(error):
            return f"the download of {what} is truncated ({error})"
        case exceptions.LengthOrHashMismatchError():
            return f"{what} does not match its signed hash: it was changed"
        case DeserializationError():
            return f"{what} is damaged or truncated ({origin})"
        case exceptions.DownloadLengthMismatchError():
            return f"the download of {what} is longer than it may be ({error})"
        case exceptions.DownloadHTTPError(status_code=401):
            return "the server answered HTTP 401: give the right login in the URL, as https://USER:PASSWORD@HOST"
        case exceptions.DownloadHTTPError():
            return f"the server answered HTTP {error.status_code} for {what}"
        case ProtocolError():
            return f"the download of {what} is truncated: the connection broke"
        # urllib3 files a refused connection and an unknown name under timeouts.
        case exceptions.SlowRetrievalError() if not isinstance(origin, NewConnectionError):
            return f"the download of {what} stalled: nothing came for {STALL_SECONDS} s"
        case exceptions.DownloadError() | HTTPError():
            return f"cannot reach the server {server}: {_system_reason(origin)}"
    return f"{what} is refused: {error}"


def _system_reason(error: BaseException) -> str:
    """The socket's or TLS's own words. urllib3's hold the address, or that of a proxy or a redirection."""
    link: BaseException | None = error
    while link and not (isinstance(link, OSError) and link.strerror):
        link = link.__cause__ or link.__context__
    return str(link.strerror) if isinstance(link, OSError) else type(error).__name__
