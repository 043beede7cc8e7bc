"""Ends a long command on Ctrl-C or SIGTERM: between two frames if it can, and in time whatever happens."""

import logging
import os
import signal
import threading
from typing import Any, ClassVar

from edge_eyes.errors import describe_os_error

GRACE = 0.2  # seconds to finish the frame in hand
LIMIT = 1.5  # seconds until the process ends, tidy or not
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

logger = logging.getLogger(__name__)


class Stop:
    """Look at `requested` after each frame, and set `tidying` once the work is over.

    After a signal, leaving the `with` block ends the process, since Python's own exit is slow on a small board.
    """

    current: ClassVar["Stop | None"] = None  # signals are global to the process

    def __init__(self, *, is_job: bool) -> None:
        self.is_job = is_job  # a job that is stopped has failed, while a camera has no other way to end
        self.requested = 0  # the signal's number
        self.tidying = False
        self.is_stuck = False
        self._finished = threading.Event()

    def __enter__(self) -> "Stop":
        # Python's handlers wait while C code runs, but the wake-up byte is written at once.
        self._reading, self._writing = os.pipe()
        os.set_blocking(self._writing, False)
        self._old_wakeup = signal.set_wakeup_fd(self._writing, warn_on_full_buffer=False)
        handlers = dict.fromkeys(_SIGNALS, self._request) | {signal.SIGALRM: self._interrupt}
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # nohup
            del handlers[signal.SIGHUP]
        self._old_handlers = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        self._enforcer = threading.Thread(target=self._enforce, name="stop", daemon=True)
        self._enforcer.start()
        Stop.current = self
        return self

    def __exit__(self, kind: object, error: BaseException | None, *_: Any) -> None:
        self.tidying = True
        if self.requested:
            if has_failed := isinstance(error, OSError) and not isinstance(error, BrokenPipeError | InterruptedError):
                logger.error("%s", describe_os_error(error))
            os._exit(self._status(self.requested) or has_failed)
        if self.is_stuck and error is None:
            os._exit(0)
        Stop.current = None
        self._finished.set()
        signal.set_wakeup_fd(self._old_wakeup)
        os.close(self._writing)
        self._enforcer.join()
        os.close(self._reading)
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler)

    def _status(self, number: int) -> int:
        return 128 + number if self.is_job else 0

    def _request(self, number: int, *_: Any) -> None:
        self.requested = number

    def _interrupt(self, *_: Any) -> None:
        if self.requested and not self.tidying:
            raise KeyboardInterrupt

    def _enforce(self) -> None:
        while (byte := os.read(self._reading, 1)) and byte[0] not in _SIGNALS:
            pass
        if self._finished.wait(GRACE):
            return
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGALRM)
        if not self._finished.wait(LIMIT - GRACE):
            os._exit(self._status(byte[0]))


def excuse(kind: type[BaseException] | None, *_: Any) -> None:
    """An exit callback. An interrupt inside a library can come out as any error, which is no crash."""
    if Stop.current and Stop.current.requested and kind is not None and issubclass(kind, Exception):
        raise KeyboardInterrupt


def skip_python_exit() -> None:
    """Have the command end without it, since it would wait for a driver that is stuck."""
    if Stop.current:
        Stop.current.is_stuck = True
