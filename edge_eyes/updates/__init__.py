"""Signed model updates: fetching, self-test, trial and going back."""
