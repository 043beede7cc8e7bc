"""Publishing a release, widening it and taking it back."""

import dataclasses
import tempfile
from pathlib import Path

from edge_eyes.errors import InputError, ModelError
from edge_eyes.models.bundle import Bundle, save_bundle
from edge_eyes.updates import selftest
from edge_eyes.updates.archive import pack
from edge_eyes.updates.channel import Release
from edge_eyes.updates.state import digest_of
from edge_eyes_fleet.keys import ROLES
from edge_eyes_fleet.repository import Repository


def publish(repository: Repository, bundle: Bundle, version: str, channel: str, rollout: float) -> Release:
    """The bundle goes out under `version`; its own folder is not changed."""
    repository.require_keys(ROLES[1:])
    release = Release(bundle.method, version, digest_of(dataclasses.replace(bundle, version=version)), rollout)
    channels = repository.channels()
    for name, releases in channels.items():
        for other in releases:
            if other.target == release.target and (
                name == channel or other.withdrawn or other.digest != release.digest
            ):
                raise InputError(f"{bundle.method} {version} was published in {name} already: give a new --version")
    with tempfile.TemporaryDirectory() as scratch:
        save_bundle(folder := Path(scratch), bundle.method, version, bundle.settings, bundle.files)
        try:
            selftest.self_test(folder)
        except ModelError as error:
            raise ModelError(f"{bundle.path} is not published: {error}") from error
        repository.add_target(release.target, pack(folder))
    repository.set_releases(channel, [*channels.get(channel, []), release])
    return release


def raise_rollout(repository: Repository, version: str, method: str | None, channel: str, rollout: float) -> Release:
    releases = repository.channels().get(channel, [])
    release = _named(releases, version, method, f"channel {channel}")[0]
    if release.withdrawn:
        raise InputError(f"{release.method} {version} was withdrawn: publish it under a new version")
    if rollout < release.rollout:
        raise InputError(f"{version} is at {release.rollout:g}% and a rollout only rises; withdraw takes it back")
    release.rollout = rollout
    repository.set_releases(channel, releases)
    return release


def withdraw(repository: Repository, version: str, method: str | None) -> Release:
    """From every channel. It stays listed, since that is how devices learn to leave it."""
    channels = repository.channels()
    named = _named(
        [release for releases in channels.values() for release in releases], version, method, "the repository"
    )
    for release in named:
        release.withdrawn = True
    for channel, releases in channels.items():
        repository.set_releases(channel, releases)
    return named[0]


def _named(releases: list[Release], version: str, method: str | None, where: str) -> list[Release]:
    named = [release for release in releases if release.version == version and method in (None, release.method)]
    if not named:
        raise InputError(f"{where} has no {method or 'release'} {version}")
    if len(methods := sorted({release.method for release in named})) > 1:
        raise InputError(f"{version} is a release of {' and '.join(methods)}: choose with --method")
    return named
