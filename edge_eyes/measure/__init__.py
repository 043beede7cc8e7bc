"""Accuracy and speed measurement."""
