"""Model-made labels for photographs: landmarks and jaw, gaze, and eyewear."""
