"""Each group of `fairface-val`, as it is and in little light."""

from collections.abc import Iterator

import numpy as np

from benchmarks.report import Table, figures, shares
from benchmarks.setting import Faces, Setting, grey
from edge_eyes.measure.evaluation import Answers, errors_of, score
from edge_eyes.measure.scenes import with_noise
from edge_eyes.measure.scoring import percent
from edge_eyes.measure.tables import figure

DIMMING = 8


def measure_groups(setting: Setting) -> Iterator[Table]:
    labels, pictures = setting.dataset("fairface-val")
    faces = setting.largest_faces(pictures)
    report, errors = score(labels, Answers(faces, np.ones(len(labels), bool), [])), errors_of(labels, faces)
    groups = {"all": report, **report["groups"]}
    members = {name: (np.array(labels.texts["group"]) == name) | (name == "all") for name in groups}
    rows = [
        [
            name,
            group["images"],
            group["missed"],
            shares(errors[members[name]]),
            figures(group.get(f"percent_{kind}") for kind in ("open_called_closed", "bare_called_hidden")),
            figures(group.get(f"mean_{angle}_error") for angle in ("yaw", "pitch")),
        ]
        for name, group in groups.items()
    ]
    header = ["% within 0.025 / 0.05 / 0.10", "% of open faces called shut / hidden", "yaw / pitch error, degrees"]
    yield Table("groups", ["`fairface-val`", "faces", "missed", *header], rows)

    random = np.random.default_rng(0)
    dim = [with_noise(grey(picture) // DIMMING, random) for picture in pictures]
    ours, theirs = setting.largest_faces(dim), setting.peer_faces(dim)

    def cells(faces: Faces | None, name: str) -> list[str]:
        if faces is None:
            return ["-", "-"]
        found = np.array([face is not None for face in faces])[members[name]]
        return [figure(percent(found)), shares(errors_of(labels, faces)[members[name]], (0.10, 0.25))]

    header = ["% found", "% within 0.10 / 0.25", "MediaPipe, % found", "MediaPipe, % within"]
    rows = [[name, *cells(ours, name), *cells(theirs, name)] for name in groups]
    yield Table("groups-dim", ["an eighth of the light, noise of sigma 4", *header], rows)
