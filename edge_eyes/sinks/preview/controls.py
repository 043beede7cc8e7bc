"""What the page can change: the calibration, its zones and the distance. Each takes effect at once, and is stored."""

import statistics
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from edge_eyes.errors import InputError, describe_os_error
from edge_eyes.lens import Lens
from edge_eyes.results import Face
from edge_eyes.sinks.preview.feed import Feed
from edge_eyes.tracking import setup
from edge_eyes.tracking.calibration import Calibration

WORST_ERROR = 0.25  # screen widths; guessing the middle every time misses by about 0.4
DISTANCES_MM = (100, 10_000)

Request = dict[str, Any]


class Tracker(setup.Adjustable, Protocol):
    method: str

    @property
    def lens(self) -> Lens: ...


class Controls:
    """A request names the results that it is about by their numbers in the feed, from `first` to `last`."""

    def __init__(self, feed: Feed, tracker: Tracker, camera: str, *, is_fixed: bool) -> None:
        """`is_fixed` is for a camera or stream, whose calibration fits no other. Any camera may be behind a file."""
        self._feed, self._tracker, self._camera = feed, tracker, camera
        self._owner = camera if is_fixed else None
        self._is_given = tracker.calibration is not None and tracker.calibration != setup.stored_calibration(camera)
        self._lock = threading.Lock()
        self.actions: dict[str, Callable[[Request], None]] = {
            "/calibrate": self._calibrate,
            "/forget-screen": self._forget_screen,
            "/add-zone": self._add_zone,
            "/remove-zone": self._remove_zone,
            "/set-distance": self._set_distance,
            "/forget-distance": self._forget_distance,
        }

    def describe(self) -> dict[str, Any]:
        calibration, tracker = self._calibration, self._tracker
        return {
            "screen": {"error": calibration.error, "targets": calibration.targets} if calibration.has_screen else None,
            "given": self._is_given,
            "zones": [zone.name for zone in calibration.zones],
            "distance": "set" if tracker.distance_scale != 1 else "guess" if tracker.lens.is_guess else "known",
        }

    def act(self, path: str, request: Any) -> dict[str, Any]:
        """Do it, and describe what then holds. `unsaved` is the reason if it will not outlive the process.

        Raises:
            InputError: Nothing was changed.
        """
        unsaved = None
        with self._lock:
            try:
                if request["run"] != self._feed.run:
                    raise InputError("edge-eyes has restarted meanwhile: try again")
                self.actions[path](request)
            except _UnsavedError as error:
                unsaved = str(error)
            except (KeyError, TypeError) as error:
                raise InputError("the request is not one that the page sends") from error
            return self.describe() | {"unsaved": unsaved}

    @property
    def _calibration(self) -> Calibration:
        return self._tracker.calibration or Calibration()

    def _calibrate(self, request: Request) -> None:
        samples = [(face, look["target"]) for look in request["looks"] for face in self._faces(look)]
        fitted = Calibration.fit(samples, aspect=request["aspect"])
        if fitted.error is not None and fitted.error > WORST_ERROR:
            raise InputError(
                f"the gaze missed the targets by {fitted.error:.0%} of the screen's width: "
                "light the face, sit closer, and follow each target with the eyes"
            )
        self._use(replace(fitted, zones=self._calibration.zones))

    def _forget_screen(self, request: Request) -> None:
        self._use(Calibration(zones=self._calibration.zones))

    def _add_zone(self, request: Request) -> None:
        self._use(self._calibration.with_zone(request["name"], self._faces(request)))

    def _remove_zone(self, request: Request) -> None:
        self._use(self._calibration.without_zone(request["name"]))

    def _set_distance(self, request: Request) -> None:
        least, most = DISTANCES_MM
        if not least <= request["mm"] <= most:
            raise InputError(f"give a distance from {least // 10} to {most // 10} cm")
        distances = [face.position_mm[2] for face in self._faces(request) if face.position_mm]
        if not distances:
            raise InputError("no face was seen: sit where the camera sees you")
        scale = self._tracker.distance_scale * request["mm"] / statistics.median(distances)
        if not setup.DISTANCE_SCALES[0] <= scale <= setup.DISTANCE_SCALES[1]:
            raise InputError("no lens would show the face this size at that distance: give it in centimetres")
        self._use_distance_scale(scale)

    def _forget_distance(self, request: Request) -> None:
        self._use_distance_scale(None)

    def _faces(self, span: Request) -> list[Face]:
        """The chosen face. One that is alone counts too, as it has a new id after a long look away."""
        results = [entry.result for entry in self._feed.history() if span["first"] <= entry.number <= span["last"]]
        return [
            face for result in results for face in result.faces if face.id == span["face"] or len(result.faces) == 1
        ]

    def _use(self, calibration: Calibration) -> None:
        kept = replace(calibration, camera=self._owner) if calibration.has_screen or calibration.zones else None
        self._tracker.calibration = kept
        _store(lambda: setup.store_calibration(kept))

    def _use_distance_scale(self, scale: float | None) -> None:
        tracker = self._tracker
        factor, tracker.distance_scale = (scale or 1.0) / tracker.distance_scale, scale or 1.0
        if tracker.calibration is not None:
            tracker.calibration = tracker.calibration.for_distances_times(factor)
        _store(lambda: setup.store_distance_scale(self._camera, scale))
        if stored := setup.stored_calibration(self._camera):  # not the one in use, if that came from --calibration
            _store(lambda: setup.store_calibration(stored.for_distances_times(factor)))


class _UnsavedError(Exception):
    pass


def _store(write: Callable[[], None]) -> None:
    try:
        write()
    except OSError as error:
        raise _UnsavedError(describe_os_error(error)) from error
    except InputError as error:
        raise _UnsavedError(str(error)) from error
