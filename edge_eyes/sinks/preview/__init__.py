"""A page for aiming the camera and calibrating, and the results as a live stream."""
