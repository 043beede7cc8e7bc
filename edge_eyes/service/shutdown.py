"""Ends a long command on Ctrl-C or SIGTERM: between two frames if it can, and in time whatever happens."""

import os
import signal
import threading
from typing import Any

GRACE = 0.2  # seconds to finish the frame in hand
LIMIT = 1.5  # seconds until the process ends, tidy or not
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stop:
    """Look at `requested` after each frame, and set `tidying` once the work is over."""

    def __init__(self) -> None:
        self.requested = False
        self.tidying = False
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
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> bool:
        self.tidying = True
        self._finished.set()
        signal.set_wakeup_fd(self._old_wakeup)
        os.close(self._writing)
        self._enforcer.join()
        os.close(self._reading)
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler)
        return self.requested and kind is not None

    def excuse(self, kind: type[BaseException] | None, *_: Any) -> None:
        """An exit callback. An interrupt inside a library can come out as any error, which is no crash."""
        if self.requested and kind is not None:
            raise KeyboardInterrupt

    def _request(self, *_: Any) -> None:
        self.requested = True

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
            os._exit(0)
