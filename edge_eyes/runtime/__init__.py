"""What makes the methods fast: compiled kernels, sampling and int8 networks."""
