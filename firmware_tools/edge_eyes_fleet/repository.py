"""A TUF repository as a folder for any static web server.

Every file but timestamp.json has its version or hash in its name and never changes. timestamp.json is replaced last,
so a device sees all of a change or none of it.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp
from tuf.api.serialization.json import JSONSerializer

from edge_eyes.errors import InputError
from edge_eyes.files import try_lock, write_whole
from edge_eyes.updates.channel import DEFAULT_CHANNEL, Release, channel_target, dump_channel, parse_channel
from edge_eyes_fleet.keys import ROLES, Keys

ROOT_DAYS = 3650  # its key is kept offline, and the yearly renewal does not need it


class Repository:
    def __init__(self, folder: Path, keys: Keys | None = None) -> None:
        self.folder, self._keys = folder, keys
        self._signers = keys.signers if keys else {}
        self.root, self.targets, self.snapshot, self.timestamp = Root(), Targets(), Snapshot(), Timestamp()

    @classmethod
    def create(cls, folder: Path, keys: Keys, days: float) -> None:
        if keys.files:
            raise InputError(f"{keys.files[0]} exists, and keys are never overwritten: choose another folder")
        if (folder / "root.json").exists() or (folder / "metadata").exists():
            raise InputError(f"{folder} is a repository already")
        _make_public(folder)
        repository = cls(folder, keys)
        for role in ROLES:
            repository.root.add_key(keys.generate(role)[0].public_key, role)
        repository.set_releases(DEFAULT_CHANNEL, [])
        repository.commit(days)
        repository.commit_root()

    @classmethod
    def read(cls, folder: Path, keys: Keys | None = None) -> "Repository":
        """Checks every signature, so that nothing slipped into the folder is ever signed on. Expiry is no bar."""
        if not (folder / "metadata" / "1.root.json").is_file():
            raise InputError(f"{folder} is not a repository: make one with edge-eyes-fleet init")
        repository = cls(folder, keys)
        try:
            repository._load()
        except RepositoryError as error:
            raise InputError(f"{folder} is damaged or was tampered with ({error}): restore it from a backup") from error
        return repository

    @classmethod
    @contextmanager
    def editing(cls, folder: Path, keys: Keys) -> Iterator["Repository"]:
        lock = os.open(folder, os.O_RDONLY)
        try:
            if not try_lock(lock):
                raise InputError(f"another command is changing {folder}; try again when it has finished")
            yield cls.read(folder, keys)
        finally:
            os.close(lock)

    def channels(self) -> dict[str, list[Release]]:
        targets = sorted(name for name in self.targets.targets if name.startswith("channels/"))
        return {Path(name).stem: parse_channel(self.target(name)) for name in targets}

    def set_releases(self, channel: str, releases: list[Release]) -> None:
        self.add_target(channel_target(channel), dump_channel(releases))

    def target(self, name: str) -> bytes:
        path = self._target_path(self.targets.targets[name])
        try:
            self.targets.targets[name].verify_length_and_hashes(content := path.read_bytes())
        except RepositoryError as error:
            raise InputError(f"{path} does not match its signed hash: restore it from a backup") from error
        return content

    def add_target(self, name: str, content: bytes) -> None:
        self.targets.targets[name] = TargetFile.from_data(name, content, ["sha256"])
        _write(self._target_path(self.targets.targets[name]), content)

    def expiry_dates(self) -> dict[str, datetime]:
        return {signed.type: signed.expires for signed in (self.root, self.targets, self.snapshot, self.timestamp)}

    def require_keys(self, roles: Sequence[str]) -> None:
        for role in roles:
            if not self._signers.keys() & self.root.roles[role].keyids:
                remedy = "give it with --root-key" if role == "root" else "if it is lost, rotate it"
                where = self._keys.folder if self._keys else "this command"
                raise InputError(f"{where} does not have this repository's {role} key: {remedy}")

    def commit(self, days: float) -> None:
        self.require_keys(ROLES[1:])
        self.snapshot.meta["targets.json"] = self._write_numbered(self.targets, days)
        self.timestamp.snapshot_meta = self._write_numbered(self.snapshot, days)
        self.timestamp.version = max(self.timestamp.version + 1, self.snapshot.version)
        _write(self.folder / "metadata" / "timestamp.json", self._sign(self.timestamp, days))

    def commit_root(self, keyids: Sequence[str] = ()) -> None:
        self.require_keys(["root"])
        self._write_numbered(self.root, ROOT_DAYS, keyids)
        _write(self.folder / "root.json", (self.folder / "metadata" / f"{self.root.version}.root.json").read_bytes())

    def rotate(self, roles: Sequence[str], days: float) -> list[Path]:
        """Give each role a new key. Old and new both sign this once, so devices accept it under either root."""
        assert self._keys
        self.require_keys([role for role in ROLES if role == "root" or role not in roles])
        retired = [(keyid, role) for role in roles for keyid in self.root.roles[role].keyids]
        generated = {role: self._keys.generate(role) for role in roles}
        for role, (signer, _) in generated.items():
            self.root.add_key(signer.public_key, role)
        self.commit(days)
        signing_root = list(self.root.roles["root"].keyids)
        for keyid, role in retired:
            self.root.revoke_key(keyid, role)
        self.commit_root(signing_root)
        return [path for _, path in generated.values()]

    def _load(self) -> None:
        folder, ever_trusted = self.folder / "metadata", set[str]()
        version = 1
        while (path := folder / f"{version}.root.json").exists():
            root: Metadata[Root] = _parse(path, "root")
            for delegator in [root.signed] if version == 1 else [self.root, root.signed]:
                delegator.verify_delegate("root", root.signed_bytes, root.signatures)
            self.root, version = root.signed, version + 1
            ever_trusted |= self.root.keys.keys()
        if any(len(role.keyids) != 1 for role in self.root.roles.values()):
            raise RepositoryError("its root names a key besides the operator's")
        # A rotation that was cut short leaves files signed by a key of ours that no root names yet.
        trusted = Root.from_dict(self.root.to_dict())
        for keyid in self._signers.keys() - ever_trusted:
            for role in ROLES[1:]:
                trusted.add_key(self._signers[keyid].public_key, role)

        def verified(role: str, name: str) -> Any:
            metadata = _parse(folder / name, role)
            trusted.verify_delegate(role, metadata.signed_bytes, metadata.signatures)
            return metadata.signed

        self.timestamp = verified("timestamp", "timestamp.json")
        self.snapshot = verified("snapshot", f"{self.timestamp.snapshot_meta.version}.snapshot.json")
        self.targets = verified("targets", f"{self.snapshot.meta['targets.json'].version}.targets.json")

    def _write_numbered(self, signed: Root | Targets | Snapshot, days: float, keyids: Sequence[str] = ()) -> MetaFile:
        while (path := self.folder / "metadata" / f"{signed.version}.{signed.type}.json").exists():
            signed.version += 1
        _write(path, content := self._sign(signed, days, keyids))
        return MetaFile.from_data(signed.version, content, ["sha256"])

    def _sign(self, signed: Any, days: float, keyids: Sequence[str] = ()) -> bytes:
        signed.expires = datetime.now(UTC) + timedelta(days=days)
        metadata = Metadata(signed)
        for keyid in self._signers.keys() & (keyids or self.root.roles[signed.type].keyids):
            metadata.sign(self._signers[keyid], append=True)
        return metadata.to_bytes(JSONSerializer())

    def _target_path(self, target: TargetFile) -> Path:
        return self.folder / "targets" / target.get_prefixed_paths()[0]


def _parse(path: Path, role: str) -> Metadata[Any]:
    metadata: Metadata[Any] = Metadata.from_bytes(path.read_bytes())
    if metadata.signed.type != role:
        raise RepositoryError(f"{path.name} holds {metadata.signed.type} metadata")
    return metadata


def _write(path: Path, content: bytes) -> None:
    _make_public(path.parent)
    write_whole(path, content)


def _make_public(folder: Path) -> None:
    """The web server is another user, whatever the operator's umask."""
    if not folder.is_dir():
        _make_public(folder.parent)
        folder.mkdir()
        folder.chmod(0o755)
