"""Plays a script of movements as a clip."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_table
from edge_eyes.picture import Picture
from edge_eyes_lab.faces.directions import angles_of, direction
from edge_eyes_lab.faces.portraits import Portrait
from edge_eyes_lab.render.person import Casting, Person
from edge_eyes_lab.render.pose import Pose, rotation
from edge_eyes_lab.render.renderer import Framing, render

Script = Sequence[tuple[float, Pose]]  # seconds, in order; between two poses the head moves evenly
QVGA = Framing(320, 240, 159.5, 105.0, 50.0)


def pose_at(script: Script, time: float) -> Pose:
    times, poses = zip(*script, strict=True)
    return Pose(*(float(np.interp(time, times, values)) for values in zip(*poses, strict=True)))


def seen_from(pose: Pose, camera_yaw: float, camera_pitch: float) -> Pose:
    """The pose as a camera sees it that stands so many degrees to the picture's right and up."""
    view = rotation(camera_yaw, camera_pitch)
    yaw, pitch = angles_of(view.T @ direction(pose.yaw, pose.pitch)).tolist()
    gaze_yaw, gaze_pitch = angles_of(view.T @ direction(pose.gaze_yaw, pose.gaze_pitch)).tolist()
    return pose._replace(yaw=yaw, pitch=pitch, gaze_yaw=gaze_yaw, gaze_pitch=gaze_pitch)


def play(
    casting: Casting,
    person: Person,
    script: Script,
    backdrop: Picture,
    fps: float = 30,
    camera: tuple[float, float] = (0, 0),
    framing: Framing = QVGA,
) -> Iterator[tuple[float, Portrait]]:
    """Each frame's time, picture and labels. A pose that is held is drawn once, and given again."""
    last: tuple[Pose, Portrait] | None = None
    for time in np.arange(0, script[-1][0] + 1e-9, 1 / fps).tolist():
        pose = seen_from(pose_at(script, time), *camera)
        if last is None or last[0] != pose:
            last = pose, render(casting, person, pose, backdrop, framing)
        yield time, last[1]


def read_script(path: Path) -> Script:
    """A CSV file with a column `time` and any of Pose's fields; an empty cell is 0. Raises InputError."""
    cells, _ = read_table(path, key="time")
    if unknown := set(cells) - {"time", *Pose._fields}:
        raise InputError(f"{path}: unknown column {min(unknown)!r}: choose from {', '.join(Pose._fields)}")
    try:
        columns = {name: np.array([float(cell or 0) for cell in column]) for name, column in cells.items()}
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    times = columns.pop("time")
    if not (np.isfinite([times, *columns.values()]).all() and times[0] >= 0 and (np.diff(times) > 0).all()):
        raise InputError(f"{path}: every cell must be a number, and the times must rise from 0 or later")
    return [(time, Pose(**{name: column[row] for name, column in columns.items()})) for row, time in enumerate(times)]
