"""A page for aiming the camera, and the results as a live stream."""
