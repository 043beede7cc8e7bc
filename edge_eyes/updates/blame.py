"""Tells a model's own faults from those of the decoder, an output or the machine, which must not get it barred."""

import re
import traceback
from collections.abc import Iterator

from edge_eyes.errors import ModelError

# Paths as they stand in a traceback.
_TRACKER = re.compile(r"/edge_eyes/(tracking|methods|runtime)/")
# What calls decoders, encoders and drivers. The live and demo sources only wait, as the frame's thread mostly does.
_INPUT_OR_OUTPUT = re.compile(r"/edge_eyes/(sources|sinks)/(?!(live|demo)\.py)")
# OpenCV, LiteRT, LLVM and threading each have an error of their own for this.
_NO_MEMORY = re.compile(r"(out of|insufficient) memory|bad_alloc|(cannot|failed to) allocate|start new thread", re.I)


def lacks_resources(error: BaseException) -> bool:
    """True if the error, or one that led to it, says that memory or the disk gave out."""
    return any(isinstance(link, MemoryError | OSError) or _NO_MEMORY.search(str(link)) for link in _chain(error))


def models_error(error: BaseException | None) -> str | None:
    """The error in one line if the model may have caused it, else None."""
    # Numba wraps an interrupt in a SystemError.
    if error is None or lacks_resources(error) or not all(isinstance(link, Exception) for link in _chain(error)):
        return None
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    if isinstance(error, ModelError) or any(map(_TRACKER.search, files)):
        return f"{type(error).__name__}: {error}"
    return None


def models_signal(report: str, had_frames: bool) -> str | None:
    """The fatal signal in faulthandler's report if the model may have caused it, else None.

    A network that spoils memory can crash anywhere later. So while frames come, only two places are excused: an input
    or output, and a library's own thread, of which the report shows no stack.
    """
    signal = re.search(r"^Fatal Python error: (.+)", report, re.MULTILINE)
    stack = re.search(r"^(?:Current thread|Stack) .*((?:\n  .*)*)", report, re.MULTILINE)
    if not (signal and stack):
        return None
    if _TRACKER.search(stack[1]) or (had_frames and not _INPUT_OR_OUTPUT.search(stack[1])):
        return signal[1]
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
