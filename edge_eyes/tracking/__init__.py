"""Faces over time: ids, smoothing, blinks and when to search."""
