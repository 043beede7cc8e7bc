"""The errors that a user can mend, and their wording. Each message is one line that names the cause."""

import errno
import re

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
# Control characters, line separators, changes of writing direction, and the bytes of a name that is not UTF-8
_NOT_TEXT = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


class EdgeEyesError(Exception):
    """Base of every error that edge-eyes raises on purpose."""


class InputError(EdgeEyesError, ValueError):
    """A picture, file, source or setting cannot be used."""


class ModelError(EdgeEyesError):
    """A model bundle is missing, damaged or made for something else."""


def describe_os_error(error: OSError) -> str:
    """`results.csv: Permission denied`, or the reason alone if the error names no file."""
    return f"{error.filename}: {os_reason(error)}" if error.filename else os_reason(error)


def os_reason(error: OSError) -> str:
    """`Permission denied`, for a message that names the file itself."""
    return error.strerror or str(error)


def printable(text: str) -> str:
    """The text with whatever a terminal would obey spelt out, as in `\\x1b`."""
    return re.sub(_NOT_TEXT, lambda match: ascii(match[0])[1:-1], text)
