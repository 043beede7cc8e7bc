"""What a repository offers: each channel is one signed list of releases, oldest first."""

import argparse
import hashlib
import json
import re
from dataclasses import asdict, dataclass

from edge_eyes.updates.state import UpdateError

CHANNEL_FORMAT = 1
DEFAULT_CHANNEL = "stable"


@dataclass
class Release:
    method: str
    version: str
    digest: str
    rollout: float = 100
    withdrawn: bool = False

    @property
    def target(self) -> str:
        return f"bundles/{self.method}-{self.version}.tar.gz"

    def includes(self, device_id: str) -> bool:
        """Each device has a steady place in the queue for this release, and another for the next."""
        drawn = hashlib.sha256(f"{self.method}/{self.version}/{device_id}".encode(errors="replace")).digest()
        return int.from_bytes(drawn[:4]) * 100 < self.rollout * 2**32


def channel_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a channel name: use a-z, 0-9, - and _")
    return text


def channel_target(channel: str) -> str:
    return f"channels/{channel}.json"


def dump_channel(releases: list[Release]) -> bytes:
    return json.dumps({"format": CHANNEL_FORMAT, "releases": list(map(asdict, releases))}, indent=1).encode()


def parse_channel(content: bytes) -> list[Release]:
    try:
        record = json.loads(content)
        if record["format"] > CHANNEL_FORMAT:
            raise UpdateError(f"the channel is in the newer format {record['format']}: upgrade edge-eyes")
        return [
            Release(str(r["method"]), str(r["version"]), str(r["digest"]), float(r["rollout"]), bool(r["withdrawn"]))
            for r in record["releases"]
        ]
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise UpdateError(f"the channel's list of releases is damaged: {error!r}") from error
