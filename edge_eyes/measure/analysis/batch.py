"""Brings a folder of results up to date with a list of videos."""

import logging
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from edge_eyes.errors import EdgeEyesError, os_reason
from edge_eyes.measure.analysis.folder import Busy, Job, ResultsFolder
from edge_eyes.measure.analysis.workers import Crashed, Finished, run_tasks

if TYPE_CHECKING:
    from edge_eyes.measure.analysis.analyst import Analyst

log = logging.getLogger(__name__)

Outcome = Literal["analysed", "up to date", "failed", "busy"]


class _Task(NamedTuple):
    job: Job
    may_wait: bool  # for another process that has the video


def bring_up_to_date(
    folder: ResultsFolder, jobs: Sequence[Job], make_analyst: Callable[[], "Analyst"], workers: int
) -> Counter[Outcome]:
    """Analyse what is missing or has changed, log what fails, and count how each video fared.

    A video that another process has is left until last and then waited for, so that none is missed if that one dies.
    """
    due = [job for job in jobs if not folder.is_done(job)]
    outcomes: Counter[Outcome] = Counter({"analysed": 0, "up to date": len(jobs) - len(due)})
    if not due:
        return outcomes
    # The largest first, so that no core is left with a long one at the end.
    tasks = deque(_Task(job, False) for job in sorted(due, key=lambda job: -job.video.size))
    work = partial(_work, folder, make_analyst())
    with _progress_bar(due) as advance, closing(run_tasks(work, tasks, workers)) as messages:
        for task, message in messages:
            if isinstance(message, float):
                advance(task.job, message)
            elif message == Finished("busy"):
                tasks.append(_Task(task.job, True))
            elif isinstance(message, logging.LogRecord):
                log.handle(message)
            else:
                if isinstance(message, Crashed):
                    log.error("%s: its analysis ended abruptly: %s", task.job.video.shown, message.cause)
                outcomes[cast(Outcome, message.answer) if isinstance(message, Finished) else "failed"] += 1
                advance(task.job, None)
    return outcomes


def _work(folder: ResultsFolder, analyst: "Analyst", task: _Task, send: Callable[[Any], None]) -> Outcome:
    job = task.job
    logging.getLogger().handlers = [_Forwarder(send)]
    try:
        with folder.drafts(job, task.may_wait) as drafts:
            if folder.is_done(job):
                return "up to date"
            folder.check_replaceable(job)
            rows = analyst.analyse(job, drafts, send)
            folder.publish(job, drafts, rows)
        if damage := rows[0]["damage"]:
            log.warning("%s: kept, though %s", job.video.shown, damage)
        return "analysed"
    except Busy:
        return "busy"
    except EdgeEyesError as error:
        log.error("%s", error if str(job.video.shown) in str(error) else f"{job.video.shown}: {error}")
    except MemoryError:
        log.error("%s: there is not enough memory for it; try fewer --jobs", job.video.shown)
    except OSError as error:
        log.error("%s: its results cannot be written: %s", job.video.shown, os_reason(error))
    return "failed"


class _Forwarder(logging.Handler):
    """Only the parent writes messages, since it knows where the progress bar is."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(logging.makeLogRecord(vars(record) | {"msg": record.getMessage(), "args": None, "exc_info": None}))


@contextmanager
def _progress_bar(jobs: Sequence[Job]) -> Iterator[Callable[[Job, float | None], None]]:
    """On a terminal. The call that it gives takes the share of a video that is done, or None when it is over."""
    if not sys.stderr.isatty():
        yield lambda job, share: None
        return
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    tqdm.monitor_interval = 0  # a thread would not survive the fork
    shares: dict[str, float] = {}
    finished = 0

    def advance(job: Job, share: float | None) -> None:
        nonlocal finished
        finished += share is None
        bar.set_description_str(f"{finished}/{len(jobs)} videos", refresh=False)
        before, shares[job.name] = shares.get(job.name, 0.0), 1.0 if share is None else share
        bar.update(int(shares[job.name] * job.video.size) - int(before * job.video.size))

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left"
    total = sum(job.video.size for job in jobs) or 1
    with (
        tqdm(desc=f"0/{len(jobs)} videos", total=total, bar_format=layout, smoothing=0, miniters=0) as bar,
        logging_redirect_tqdm(),
    ):
        yield advance
