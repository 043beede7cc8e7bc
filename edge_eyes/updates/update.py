"""One check for updates: which release this device should run, and what is recorded when it cannot."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version

from edge_eyes.errors import DISK_FULL, ModelError, describe_os_error
from edge_eyes.models.bundle import FORMAT
from edge_eyes.updates.archive import unpack
from edge_eyes.updates.channel import Release, channel_target, parse_channel
from edge_eyes.updates.client import Client
from edge_eyes.updates.state import BarredRelease, Check, CheckResult, Slots, State, UpdateError, digest_of, now
from edge_eyes.updates.status import is_newer
from edge_eyes.updates.store import Store

_WORST_FIRST: tuple[CheckResult, ...] = ("failed", "barred", "updated", "current")


@dataclass(frozen=True)
class Subscription:
    url: str
    root: bytes | OSError  # the trusted root.json, or why it could not be read
    channel: str
    methods: Sequence[str]
    device_id: str
    timeout: float


def update(store: Store, subscription: Subscription) -> Check:
    """Follow the channel once, and record how that went. Raises UpdateError only if the store cannot be locked."""
    with store.locked() as state:
        try:
            outcomes = _Update(store, state, subscription).follow_channel()
        except (UpdateError, OSError) as error:
            outcomes = [("failed", _cause(error))]
        result = next((worst for worst in _WORST_FIRST if worst in dict(outcomes)), _WORST_FIRST[-1])
        state.last_check = Check(now(), result, "; ".join(cause for _, cause in outcomes) or None)
        with suppress(OSError):  # every switch is saved already, and the caller reports the result
            store.save(state)
        return state.last_check


class _Update:
    def __init__(self, store: Store, state: State, subscription: Subscription) -> None:
        if isinstance(subscription.root, OSError):
            raise UpdateError(f"the trusted root cannot be read: {_cause(subscription.root)}")
        self._store, self._state, self._subscription = store, state, subscription
        self._client = Client(subscription.url, subscription.root, store.metadata, subscription.timeout)
        self._software = f"{version('edge-eyes')}, bundle format {FORMAT}"
        self._outcomes: list[tuple[CheckResult, str]] = []

    def follow_channel(self) -> list[tuple[CheckResult, str]]:
        listing = self._client.download(channel_target(self._subscription.channel), self._store.staging)
        releases = parse_channel(listing)
        for method in self._subscription.methods:
            slots, offered = self._state.methods[method], [r for r in releases if r.method == method]
            slots.barred = [barred for barred in slots.barred if barred.software in (None, self._software)]
            self._leave_withdrawn(slots, offered)
            if wanted := self._wanted(slots, offered):
                self._take(slots, wanted)
            digests = [release.digest for release in offered]
            if slots.installed and slots.installed[-1].digest in digests:
                slots.reached = digests[: digests.index(slots.installed[-1].digest) + 1]
        return self._outcomes

    def _leave_withdrawn(self, slots: Slots, offered: list[Release]) -> None:
        withdrawn = {release.digest for release in offered if release.withdrawn}
        if slots.rolled_back and slots.rolled_back.digest in withdrawn:
            slots.rolled_back = None
        if slots.installed and (active := slots.installed[-1]).digest in withdrawn:
            self._outcomes.append(("updated", f"went back from {active.version}, which was withdrawn"))
        slots.installed = [model for model in slots.installed if model.digest not in withdrawn]
        self._store.save(self._state)

    def _wanted(self, slots: Slots, offered: list[Release]) -> Release | None:
        """The last published release that this device may take, unless it has it."""
        barred_releases = {barred.digest: barred for barred in slots.barred}
        active = slots.installed[-1] if slots.installed else None
        local = active.version if active and active.source == "local" else None
        for release in reversed(offered):
            if active and release.digest == active.digest:
                break
            if release.withdrawn or not release.includes(self._subscription.device_id):
                continue
            if barred := barred_releases.get(release.digest):
                self._outcomes.append(("barred", f"{release.method} {release.version} is left out: {barred.cause}"))
                if barred.kind == "rolled back":
                    break
            elif release.digest in slots.passed_over or (local and is_newer(local, release.version)):
                self._outcomes.append(("current", f"the administrator's choice is kept over {release.version}"))
                break
            else:
                return release
        return None

    def _take(self, slots: Slots, release: Release) -> None:
        name = f"{release.method} {release.version}"
        try:
            bundle = unpack(self._client.download(release.target, self._store.staging), self._store.staging)
            if (bundle.method, bundle.version, digest_of(bundle)) != (release.method, release.version, release.digest):
                raise ModelError(f"its archive holds another model ({bundle.method} {bundle.version})")
            self._store.install(self._state, bundle, "repository")
            self._outcomes.append(("updated", f"installed {name}"))
        except ModelError as error:
            slots.barred.append(
                BarredRelease(release.version, release.digest, "refused", str(error), now(), self._software)
            )
            self._outcomes.append(("failed", f"{name} is refused: {error}"))
        except (UpdateError, OSError) as error:
            self._outcomes.append(("failed", f"{name} is not installed: {_cause(error)}"))


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if error.errno in DISK_FULL:
        return f"the disk is full ({error.strerror})"
    return describe_os_error(error)
