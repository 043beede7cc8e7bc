"""Frames in: cameras, video, images and the demo."""
