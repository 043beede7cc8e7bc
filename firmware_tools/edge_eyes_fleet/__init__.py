"""The operator's side of a fleet: sign and publish models, list devices."""
