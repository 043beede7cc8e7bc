"""`edge-eyes-fleet`: one thin module per command."""

from collections.abc import Sequence

from edge_eyes.cli.dispatch import dispatch

COMMANDS = {
    "init": "make an update repository and its keys",
    "publish": "self-test a model bundle and sign it into a channel",
    "rollout": "offer a release to more devices",
    "withdraw": "take a release back, so that devices leave it",
    "renew": "sign the metadata again before it expires",
    "rotate": "replace a signing key",
    "status": "show releases and expiry dates; fails within 30 days of one",
    "devices": "list the fleet's health from an MQTT broker",
}


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch("edge-eyes-fleet", __name__, COMMANDS, argv)
