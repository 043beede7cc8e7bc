"""Finds and follows people's pupils."""
