"""Runs tasks in forked processes, which share what was loaded before.

The standard pools lose every task when one worker crashes, as a decoder may, and outlive a parent that is killed.
"""

import gc
import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, TypeVar, cast

Task = TypeVar("Task")
Work = Callable[[Task, Callable[[Any], None]], object]


class Finished(NamedTuple):
    answer: object


class Crashed(NamedTuple):
    cause: str


def run_tasks(work: Work[Task], tasks: deque[Task], count: int) -> Generator[tuple[Task, object], None, None]:
    """Call `work(task, send)` in up to `count` processes.

    Yields a task with each thing that it sends, and lastly with Finished or Crashed. Tasks may be added meanwhile.
    """
    workers: dict[Connection, BaseProcess] = {}
    busy: dict[Connection, Task] = {}
    gc.freeze()  # or each worker's collector would copy every page that it shares
    try:
        while tasks or busy:
            while tasks and len(busy) < count:
                link = next((link for link in workers if link not in busy), None) or _start(work, workers)
                busy[link] = tasks.popleft()
                with suppress(ConnectionError):  # it has died, which receiving tells
                    link.send(busy[link])
            for link in cast(list[Connection], wait(list(busy))):
                try:
                    message = link.recv()
                except (EOFError, ConnectionError):
                    message = Crashed(_bury(link, workers.pop(link)))
                yield busy.pop(link) if isinstance(message, Finished | Crashed) else busy[link], message
    finally:
        for link, process in workers.items():
            if link in busy:
                process.terminate()
            _bury(link, process)


def _start(work: Work[Task], workers: dict[Connection, BaseProcess]) -> Connection:
    link, far_end = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(work, far_end, [link, *workers]))
    process.start()
    far_end.close()
    workers[link] = process
    return link


def _serve(work: Work[Task], link: Connection, parents_ends: list[Connection]) -> None:
    for end in parents_ends:  # so that this link breaks when the parent dies
        end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends the workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(EOFError, ConnectionError):
        while True:
            link.send(Finished(work(link.recv(), link.send)))


def _bury(link: Connection, process: BaseProcess) -> str:
    """Returns how it ended."""
    link.close()
    process.join()
    code = process.exitcode or 0
    return (signal.strsignal(-code) or "a signal").lower() if code < 0 else f"exit code {code}"
