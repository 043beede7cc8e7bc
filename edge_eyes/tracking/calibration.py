"""Maps a person's gaze and head position to a screen, and to named zones."""

import json
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.files import write_whole
from edge_eyes.results import Face, Point
from edge_eyes.tracking.screen_fit import Position, Sight, fit_screen, on_camera_plane, ray_angles, without_strays

FORMAT = 1
AHEAD = "ahead"  # the zone of this name is where an attentive person looks
SCREEN_MARGIN = 0.2  # of the screen's side: a gaze this far beyond an edge still counts as on that edge
ZONE_RADIUS = 8.0  # degrees
ZONE_HOLD = 1.25  # of the radius, before the gaze has left the zone that it was in
MAX_ZONES = 32
MAX_NAME_LENGTH = 40
MAX_FILE_BYTES = 2**16


class Zone(NamedTuple):
    name: str
    gaze_yaw: float  # degrees, of the look that made it
    gaze_pitch: float
    position_mm: Position  # where the eyes were then
    radius: float  # degrees of gaze


@dataclass(frozen=True)
class Calibration:
    """One person's calibration for one camera. It never changes: each `with` method returns a new one.

    `Calibration()` is empty, and can be given zones without a screen.
    """

    # For x and then y: the weights of the gaze's two coordinates on the camera's plane, the position's three, and 1.
    weights: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    error: float | None = None  # mean miss on targets left out of the fit, in screen widths
    targets: int = 0  # how many the fit rests on
    zones: tuple[Zone, ...] = ()
    distance_scale: float = 1.0  # turns today's distances into those that the screen was fitted with
    camera: str | None = None  # the one that the preview page made it with

    @classmethod
    def fit(cls, samples: Iterable[tuple[Face, Point]], *, aspect: float = 16 / 9) -> "Calibration":
        """Fit a screen to faces that looked at known places. Blinks and stray looks are dropped.

        Args:
            samples: (face, (x, y)) pairs, with (0, 0) the screen's top left and (1, 1) its bottom right.
            aspect: The screen's width over its height, which only `error` depends on.

        Raises:
            InputError: Fewer than four targets have a gaze, they lie in a line, or the gaze did not move.
        """
        if not (_is_number(aspect) and aspect > 0):
            raise InputError(f"aspect is the screen's width over its height, not {aspect!r}")
        looks: dict[Point, list[Sight]] = {}
        for sample in samples:
            face, target = _checked_sample(sample)
            if sight := _sight(face):
                looks.setdefault(target, []).append(sight)
        weights, error, targets = fit_screen(looks, aspect)
        return cls((tuple(weights[0].tolist()), tuple(weights[1].tolist())), round(error, 4), targets)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Calibration":
        """Read what `save` wrote.

        Raises:
            InputError: The file cannot be read, is no calibration, or is of a newer format.
        """
        try:
            with Path(path).open("rb") as file:
                record = json.loads(file.read(MAX_FILE_BYTES))
            if (version := record["format"]) == FORMAT:
                return cls._from_record(record)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(f"{path} is no calibration, or is damaged: calibrate again") from error
        raise InputError(
            f"{path} is of format {version!r:.20}, and this edge-eyes reads calibrations of format {FORMAT}"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON, whole or not at all.

        Raises:
            InputError: The file cannot be written.
        """
        screen = self.weights and {"weights": self.weights, "error": self.error, "targets": self.targets}
        zones = [zone._asdict() for zone in self.zones]
        record = {
            "format": FORMAT,
            "camera": self.camera,
            "screen": screen,
            "zones": zones,
            "distance_scale": self.distance_scale,
        }
        try:
            write_whole(Path(path), json.dumps(record, indent=2).encode() + b"\n")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error

    @property
    def has_screen(self) -> bool:
        return self.weights is not None

    def with_zone(self, name: str, faces: Iterable[Face], *, radius: float = ZONE_RADIUS) -> "Calibration":
        """Add the zone that these faces look at, `radius` degrees about it. It replaces one of the same name.

        Raises:
            InputError: The name or radius cannot be used, there are too many zones, or no face has a gaze.
        """
        sights = [sight for face in faces if (sight := _sight(face))]
        if not sights:
            raise InputError("no gaze was seen for the zone: both eyes must be open and in the picture")
        yaw, pitch, *position = np.mean([(y, p, *at) for y, p, at in without_strays(sights)], axis=0).round(2).tolist()
        zone = _checked_zone(name, yaw, pitch, position, radius)
        others = self.without_zone(zone.name).zones
        if len(others) >= MAX_ZONES:
            raise InputError(f"a calibration holds at most {MAX_ZONES} zones")
        return replace(self, zones=(*others, zone))

    def without_zone(self, name: str) -> "Calibration":
        return replace(self, zones=tuple(zone for zone in self.zones if zone.name != name))

    def for_distances_times(self, factor: float) -> "Calibration":
        """The same calibration, for a tracker whose distances have just been multiplied by `factor`."""
        zones = [zone._replace(position_mm=_farther(zone.position_mm, factor)) for zone in self.zones]
        return replace(self, zones=tuple(zones), distance_scale=self.distance_scale / factor)

    def screen_point(self, gaze_yaw: float, gaze_pitch: float, position_mm: Position) -> Point | None:
        """Where an unmirrored gaze meets the screen, from 0 to 1. None if it misses, or there is no screen."""
        if self.weights is None:
            return None
        right, down, away = position = _farther(position_mm, self.distance_scale)
        u, v = on_camera_plane(gaze_yaw, gaze_pitch, position)
        x, y = [w[0] * u + w[1] * v + w[2] * right + w[3] * down + w[4] * away + w[5] for w in self.weights]
        if abs(x - 0.5) <= 0.5 + SCREEN_MARGIN and abs(y - 0.5) <= 0.5 + SCREEN_MARGIN:
            return round(min(max(x, 0.0), 1.0), 4), round(min(max(y, 0.0), 1.0), 4)
        return None

    def zone_at(
        self, gaze_yaw: float, gaze_pitch: float, position_mm: Position, current: str | None = None
    ) -> str | None:
        """The zone that an unmirrored gaze is nearest the middle of, if it is in any. `current` is slower to let go."""
        nearest, least = None, 1.0
        for name, (point, radius) in self._places.items():
            yaw, pitch = _gaze_towards(point, position_mm)
            apart = math.hypot(yaw - gaze_yaw, pitch - gaze_pitch) / (radius * ZONE_HOLD if name == current else radius)
            if apart <= least:
                nearest, least = name, apart
        return nearest

    def direction_to(self, name: str, position_mm: Position) -> Point | None:
        """The gaze's yaw and pitch that would look at a zone from here. None if there is no such zone."""
        return _gaze_towards(self._places[name][0], position_mm) if name in self._places else None

    @cached_property
    def _places(self) -> dict[str, tuple[Position, float]]:
        return {name: (_point_looked_at(yaw, pitch, at), radius) for name, yaw, pitch, at, radius in self.zones}

    @classmethod
    def _from_record(cls, record: dict[str, Any]) -> "Calibration":
        zones = tuple(_checked_zone(*(zone[field] for field in Zone._fields)) for zone in record["zones"])
        (scale,) = _numbers([record["distance_scale"]], 1)
        if scale <= 0 or len(zones) > MAX_ZONES or not isinstance(camera := record["camera"], str | None):
            raise ValueError
        if (screen := record["screen"]) is None:
            return cls(zones=zones, distance_scale=scale, camera=camera)
        across, down = screen["weights"]
        error, targets = _numbers([screen["error"], screen["targets"]], 2)
        return cls((_numbers(across, 6), _numbers(down, 6)), error, int(targets), zones, scale, camera)


def checked_zone_name(name: Any) -> str:
    """The name without spaces around it. Raises InputError if it is empty, long or holds control characters."""
    if not (isinstance(name, str) and name.isprintable() and 0 < len(name.strip()) <= MAX_NAME_LENGTH):
        raise InputError(f"a zone's name is one line of 1 to {MAX_NAME_LENGTH} characters")
    return name.strip()


def _sight(face: Face) -> Sight | None:
    """A face's gaze and position as the camera saw them, even if `mirror` has flipped it since. None in a blink."""
    yaw, pitch, position = face.gaze_yaw, face.gaze_pitch, face.position_mm
    if yaw is None or pitch is None or position is None or face.right_eye.closed or face.left_eye.closed:
        return None
    if not math.isfinite(yaw + pitch + sum(position)) or position[2] <= 0:
        return None
    roll = math.radians(face.roll or 0.0)
    across, down = face.left_eye.x - face.right_eye.x, face.left_eye.y - face.right_eye.y
    if across * math.cos(roll) + down * math.sin(roll) < 0:  # only a mirror puts the left eye on that side
        return -yaw, pitch, (-position[0], position[1], position[2])
    return yaw, pitch, position


def _farther(position: Position, factor: float) -> Position:
    return position[0], position[1], position[2] * factor


def _point_looked_at(gaze_yaw: float, gaze_pitch: float, position: Position) -> Position:
    """One look cannot tell how far off a thing is, so it is put on the camera's plane, or near by if far to a side."""
    sideways, downwards = ray_angles(gaze_yaw, gaze_pitch, position)
    forwards = math.cos(sideways) * math.cos(downwards)
    right, down, away = position
    reach = away / max(forwards, 0.5)
    return (
        right + reach * math.sin(sideways) * math.cos(downwards),
        down + reach * math.sin(downwards),
        away - reach * forwards,
    )


def _gaze_towards(point: Position, position: Position) -> Point:
    across, down, forwards = point[0] - position[0], point[1] - position[1], position[2] - point[2]
    lens_sideways, lens_downwards = ray_angles(0.0, 0.0, position)
    sideways, downwards = math.atan2(across, forwards), math.atan2(down, math.hypot(across, forwards))
    return math.degrees(sideways - lens_sideways), math.degrees(lens_downwards - downwards)


def _checked_sample(sample: Any) -> tuple[Face, Point]:
    try:
        face, target = sample
        x, y = _numbers(target, 2)
        if isinstance(face, Face) and 0 <= x <= 1 and 0 <= y <= 1:
            return face, (x, y)
    except (TypeError, ValueError):
        pass
    raise InputError("a sample is (face, (x, y)), with x and y from 0 to 1 across the screen, not in pixels")


def _checked_zone(name: Any, gaze_yaw: Any, gaze_pitch: Any, position: Any, radius: Any) -> Zone:
    if not (_is_number(radius) and 0 < radius <= 90):
        raise InputError(f"a zone's radius is above 0 and at most 90 degrees, not {radius!r}")
    yaw, pitch, right, down, away = _numbers([gaze_yaw, gaze_pitch, *position], 5)
    return Zone(checked_zone_name(name), yaw, pitch, (right, down, away), float(radius))


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    if len(values) != count or not all(map(_is_number, values)):
        raise ValueError(f"expected {count} numbers")
    return tuple(map(float, values))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and math.isfinite(value)
