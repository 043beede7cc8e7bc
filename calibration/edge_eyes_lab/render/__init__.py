"""Draws 3D heads that wear photographs, with exact pose, gaze, pupils, lids and jaw.

Lengths are centimetres. x is the picture's right, y is up and z is towards the camera.
"""
