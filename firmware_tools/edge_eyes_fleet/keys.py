"""The operator's private keys: one owner-only PEM file each, outside the repository, never overwritten."""

import itertools
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from securesystemslib.signer import CryptoSigner

from edge_eyes.errors import InputError
from edge_eyes.files import create, sync

ROLES = ("root", "targets", "snapshot", "timestamp")


class Keys:
    def __init__(self, folder: Path, repository: Path, root_key: Path | None = None) -> None:
        if folder.resolve().is_relative_to(repository.resolve()):
            raise InputError(f"{folder} is inside the repository, which is public: keep the keys outside it")
        self.folder = folder
        self.files = sorted(path for role in ROLES for path in folder.glob(f"{role}*.pem"))
        self.signers = {signer.public_key.keyid: signer for signer in map(_load, self.files)}
        if root_key:
            signer = _load(root_key)
            self.signers[signer.public_key.keyid] = signer

    def generate(self, role: str) -> tuple[CryptoSigner, Path]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(self.folder.iterdir()):
            self.folder.chmod(0o700)
        names = itertools.chain([f"{role}.pem"], (f"{role}.{number}.pem" for number in itertools.count(2)))
        path = next(path for name in names if not os.path.lexists(path := self.folder / name))
        signer = CryptoSigner.generate_ed25519()
        with os.fdopen(create(path, 0o600), "wb") as file:
            file.write(signer.private_bytes)
        sync(path, self.folder)
        self.signers[signer.public_key.keyid] = signer
        return signer, path


def _load(path: Path) -> CryptoSigner:
    try:
        return CryptoSigner(load_pem_private_key(path.read_bytes(), password=None))
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise InputError(f"{path} is not an unencrypted private key in PEM form") from error
