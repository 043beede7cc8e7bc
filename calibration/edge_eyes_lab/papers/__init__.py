"""Training, tuning and reproducing the methods of the two papers."""
