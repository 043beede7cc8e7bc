"""Labelled faces, and the scenes that training makes of them."""
