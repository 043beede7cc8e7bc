"""Trains the cascade: labelled faces -> augmented scenes -> batches -> float networks -> an int8 bundle."""
