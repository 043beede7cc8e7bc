"""The CLUED paper's method: clustering of the eye region's pixels."""
