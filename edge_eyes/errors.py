"""The errors that a user can mend. Each message is one line that names the cause."""


class EdgeEyesError(Exception):
    """Base of every error that edge-eyes raises on purpose."""


class InputError(EdgeEyesError, ValueError):
    """A picture, file, source or setting cannot be used."""


class ModelError(EdgeEyesError):
    """A model bundle is missing, damaged or made for something else."""
