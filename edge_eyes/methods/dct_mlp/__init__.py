"""The DCT-MLP paper's method: perceptrons on DCT coefficients."""
