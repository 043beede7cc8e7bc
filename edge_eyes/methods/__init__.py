"""Frame to faces: the finder, the three methods and their kernels."""
