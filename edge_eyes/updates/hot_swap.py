"""Keeps a running tracker on the active model, and runs that model's trial."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType
from typing import TYPE_CHECKING, NamedTuple, Self

from edge_eyes.errors import EdgeEyesError, ModelError
from edge_eyes.models.bundle import Bundle, builtin_path, load_bundle
from edge_eyes.results import Face
from edge_eyes.updates.blame import lacks_resources, models_error
from edge_eyes.updates.state import STATE_FILES, Installed, Slots, UpdateError
from edge_eyes.updates.status import outdated_note
from edge_eyes.updates.store import Store
from edge_eyes.updates.trial import TrialLog

if TYPE_CHECKING:
    from edge_eyes.tracking.tracker import Tracker

POLL_SECONDS = 0.5
IDLE_POLL_SECONDS = 2.0  # with no trial to log: each wake-up costs about as much as a frame
NO_CAMERA_SECONDS = 2.0

log = logging.getLogger(__name__)


class Choice(NamedTuple):
    bundle: Bundle
    model: Installed | None  # None is the built-in one


class LiveModel:
    """Start a tracker on `.bundle` and call `.after_frame` after each frame.

    A thread reads and syncs, so a slow SD card costs no frame. No fault in the state folder stops tracking.
    """

    def __init__(self, method: str | None = None) -> None:
        self._method = method or "cascade"
        self._store = Store()
        self._record = self._store.folder / STATE_FILES[0]
        self._unusable: set[str] = set()  # digests of whole bundles that this software cannot run
        self._next: Choice | None = None
        self._trial: TrialLog | None = None
        self._frames = self._frames_with_face = 0
        self._stop = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="models", daemon=True)

    @property
    def bundle(self) -> Bundle:
        return self._current.bundle

    def __enter__(self) -> Self:
        self._seen = self._stamp()
        self._save_verdicts()
        slots = self._read()
        if slots.rolled_back:
            log.warning("went back from model %s: %s", slots.rolled_back.version, slots.rolled_back.cause)
        while not self._start_on(self._choose(slots)):
            pass
        if self._current.model and (note := outdated_note(self.bundle)):
            log.warning("%s", note)
        self._watcher.start()
        return self

    def after_frame(self, tracker: "Tracker", faces: Sequence[Face]) -> None:
        """Count the frame in which `tracker` found `faces`, and hand it a new model if one is ready."""
        self._frames += 1
        if faces:
            self._frames_with_face += 1
        if self._next is not None:
            if self._start_on(self._next, tracker):
                log.info("now using model %s", self.bundle.version)
            self._seen = None
            self._next = None

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stop.set()
        self._end_trial(models_error(error))
        self._watcher.join(0.2)
        self._save_verdicts()

    def _start_on(self, choice: Choice, tracker: "Tracker | None" = None) -> bool:
        self._end_trial()
        self._frames_with_face = 0
        if choice.model and not choice.model.proven:
            with suppress(OSError):  # another user's run takes no part in the trial
                self._trial = TrialLog(self._store.trials, choice.model.digest)
        try:
            if tracker:
                tracker.use_model(choice.bundle)
            elif choice.model:
                from edge_eyes.tracking.tracker import Tracker

                Tracker(model=choice.bundle)
        except BaseException as error:
            self._end_trial(crash := models_error(error))
            if choice.model is None or not (crash or (isinstance(error, Exception) and lacks_resources(error))):
                raise
            log.warning("model %s cannot be used: %s", choice.bundle.version, error)
            self._unusable.add(choice.model.digest)
            return False
        self._current = choice
        return True

    def _end_trial(self, crash: str | None = None) -> None:
        trial, self._trial = self._trial, None
        if trial:
            trial.close(self._frames_with_face, crash)

    def _watch(self) -> None:
        frames, noted, judged_at, last_frame_time = 0, 0, 0, time.monotonic()
        while not self._stop.wait(POLL_SECONDS if self._trial else IDLE_POLL_SECONDS):
            if trial := self._trial:
                if frames != self._frames:
                    frames, noted, last_frame_time = self._frames, self._frames_with_face, time.monotonic()
                    trial.note(f"frames {noted}")
                elif time.monotonic() - last_frame_time >= NO_CAMERA_SECONDS:
                    trial.note("waiting")
            # A trial in an empty room can last for weeks, and must cost nothing meanwhile.
            has_advanced = trial is not None and judged_at != noted
            if self._next is None and ((stamp := self._stamp()) != self._seen or has_advanced):
                self._seen, judged_at = stamp, noted
                try:
                    self._follow_record()
                except (EdgeEyesError, OSError):  # the software is being upgraded under us
                    self._seen = None

    def _follow_record(self) -> None:
        slots, current = self._read(), self._current.model
        if self._trial and any(
            model.proven and current and model.digest == current.digest for model in slots.installed
        ):
            self._end_trial()
            log.info("model %s has passed its trial", self.bundle.version)
        self._save_verdicts()
        choice = self._choose(slots, self._current)
        if choice is not self._current:
            self._next = choice

    def _choose(self, slots: Slots, current: Choice | None = None) -> Choice:
        for model in reversed(slots.installed):
            if current and current.model and current.model.digest == model.digest:
                return current
            if model.digest not in self._unusable:
                try:
                    return Choice(self._store.load(self._method, model), model)
                except ModelError as error:
                    if not self._trial:  # a trial looks again twice a second
                        log.warning("model %s is damaged: %s", model.version, error)
        return current if current and not current.model else Choice(load_bundle(builtin_path(self._method)), None)

    def _read(self) -> Slots:
        try:
            return self._store.read().methods[self._method]
        except (UpdateError, OSError) as error:
            log.warning("using the built-in model: %s", error)
            return Slots()

    def _save_verdicts(self) -> None:
        """If the lock is taken, the logs keep the verdict for its next holder."""
        with suppress(UpdateError, OSError):
            if self._store.has_unsaved_verdict():
                with self._store.locked(patience=0):
                    pass

    def _stamp(self) -> tuple[int, int] | None:
        try:
            record = self._record.stat()
        except OSError:
            return (0, 0)
        return record.st_ino, record.st_mtime_ns
