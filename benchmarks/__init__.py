"""Runs MediaPipe, YuNet and Viola-Jones beside edge-eyes, and makes the docs' tables."""
