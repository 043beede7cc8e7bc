"""Takes one video through a tracker, and writes its results."""

import csv
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.loop import track_frames
from edge_eyes.measure.analysis.chart import save_chart
from edge_eyes.measure.analysis.folder import Files, Job
from edge_eyes.measure.analysis.tables import EVENT_COLUMNS, Row, event_row
from edge_eyes.measure.analysis.timeline import Timeline
from edge_eyes.measure.analysis.totals import SAMPLE, Totals, sample_of
from edge_eyes.results import Event, Result
from edge_eyes.sinks.formats import csv_header, csv_rows
from edge_eyes.sources import decoder  # noqa: F401 (loaded once here, and not in every worker)
from edge_eyes.sources.base import USUAL_FPS, Capture
from edge_eyes.sources.video import open_video
from edge_eyes.sources.view import View
from edge_eyes.tracking.history.settings import LONGEST_GAP
from edge_eyes.tracking.tracker import Tracker

BATCH_FRAMES = 256  # that are tracked, and then written and added up, so that each task stays in the CPU's caches


class Analyst:
    """`settings` are the keywords of `Tracker`. Raises InputError or ModelError if they cannot be used."""

    def __init__(self, settings: Mapping[str, Any], rotate: int, source_fps: float | None, keep_damaged: bool) -> None:
        self._view, self._keep_damaged = View(rotate), keep_damaged
        self._tracker = Tracker(**settings)
        self._lens = self._tracker.lens
        self._capture = Capture(self._tracker.needs_colour, source_fps=source_fps)

    def analyse(self, job: Job, files: Files, tell_progress: Callable[[float], None]) -> list[Row]:
        """Write the three files, and return the video's rows of the summary.

        Raises InputError for a video that cannot be read whole, unless damaged ones are kept and it gave some frames.
        """
        tracker, damage = self._tracker, None
        tracker.reset()
        tracker.lens = self._lens  # the last video has left it turned
        with (
            open_video(job.video.shown, self._capture) as source,
            files.frames.open("wb") as frames,
            files.events.open("w", newline="", encoding="utf-8") as events,
        ):
            gathered = Gatherer(1 / (source.own_fps or USUAL_FPS))
            event_table = csv.writer(events, lineterminator="\n")
            frames.write(csv_header())
            event_table.writerow(EVENT_COLUMNS)
            results = track_frames(source, tracker, self._view)
            while True:
                batch: list[Result] = []
                try:
                    batch.extend(itertools.islice(results, BATCH_FRAMES))
                except InputError as error:
                    if not (self._keep_damaged and (batch or gathered.seconds)):
                        raise
                    damage = str(error).removeprefix(source.name).lstrip(": ").removeprefix("is ")
                if not batch:
                    break
                frames.write(b"".join(map(csv_rows, batch)))
                event_table.writerows(event_row(result.frame, event) for result in batch for event in result.events)
                gathered.add(batch)
                if source.seconds and len(batch) == BATCH_FRAMES:
                    tell_progress(min(1.0, gathered.seconds / source.seconds))
        save_chart(gathered.timeline, job.name, files.timeline)
        whole: Row = {"duration": round(gathered.seconds, 4), "model": tracker.model, "damage": damage}
        return [row | whole for row in gathered.totals.rows()]


class Gatherer:
    """Feeds the totals and the timeline. A frame stands for the time since the one before, unless that is a gap."""

    def __init__(self, period: float) -> None:
        self.totals, self.timeline = Totals(), Timeline()
        self.seconds = 0.0
        self._period, self._time = period, -period

    def add(self, results: Iterable[Result]) -> None:
        times, faces, longest = [], [], max(LONGEST_GAP, 2 * self._period)
        events: list[Event] = []
        for result in results:
            step, self._time = result.time - self._time, result.time
            times.append(result.time)
            events += result.events
            for face in result.faces:
                faces.append(sample_of(face, result.time, step if step <= longest else self._period))
        samples = np.array(faces, np.float64).ravel().view(SAMPLE)
        self.seconds = self._time + self._period
        self.totals.add(samples)
        for event in events:
            self.totals.count(event)
        self.timeline.add(times, samples, events)
