"""Accuracy on still pictures, end to end, beside the peers."""

from collections.abc import Iterator

import numpy as np

from benchmarks.report import Table, goal, shares, verdict
from benchmarks.setting import Setting
from edge_eyes.measure.bench import time_updates
from edge_eyes.measure.evaluation import Answers, errors_of, score
from edge_eyes.measure.scenes import at_usual_rate
from edge_eyes.measure.scoring import eye_errors, percent, percent_within, pupils_of
from edge_eyes.measure.tables import figure

PEERS = {"mediapipe-image": "MediaPipe", "yunet": "YuNet", "viola-jones": "Viola-Jones"}
REPORTED = (0.025, 0.05, 0.10)
BIOID_GOAL = (82, 97, 99.8)


def measure_accuracy(setting: Setting) -> Iterator[Table]:
    rows, ours = [], {}
    for name in ("bioid", "fgnet", "scut", "london"):
        labels, pictures = setting.dataset(name)
        ours[name] = setting.errors(pictures, labels.pupils())
        peers = [eye_errors(setting.peers.pupils(peer, pictures), labels.pupils()) for peer in PEERS]
        wanted = _goal(name, percent_within(ours[name], REPORTED), percent_within(peers[0], REPORTED))
        rows.append([f"`{name}`", shares(ours[name]), *map(shares, peers), wanted])
    labels, pictures = setting.dataset("bioid")
    last_faces = [time_updates(setting.tracker(), at_usual_rate([picture] * 5))[-1].faces for picture in pictures]
    tracked = eye_errors([pupils_of(next(iter(faces), None)) for faces in last_faces], labels.pupils())
    gap = np.subtract(percent_within(ours["bioid"], REPORTED), percent_within(tracked, REPORTED)).max()
    wanted = verdict("within 1 of `locate`", gap <= 1)
    rows.insert(1, ["`bioid`, each five times through a `Tracker`", shares(tracked), "-", "-", "-", wanted])
    yield Table("accuracy", ["% within 0.025 / 0.05 / 0.10", "edge-eyes", *PEERS.values(), "goal"], rows)


def _goal(name: str, ours: list[float], mediapipe: list[float]) -> str:
    if name == "bioid":
        return verdict(" / ".join(map(str, BIOID_GOAL)), bool(np.greater_equal(ours, BIOID_GOAL).all()))
    if name == "london":
        return "-"
    fine, middle, coarse = np.subtract(ours, mediapipe).round(6)
    return verdict("MediaPipe +10 / above / -0.2", fine >= 10 and middle > 0 and coarse >= -0.2)


def measure_groups(setting: Setting) -> Iterator[Table]:
    labels, pictures = setting.dataset("fairface-val")
    faces = setting.largest_faces(pictures)
    report, errors = score(labels, Answers(faces, np.ones(len(labels), bool), [])), errors_of(labels, faces)
    groups = np.array(labels.texts["group"])
    rows = [
        [
            name,
            figures["images"],
            figures["missed"],
            shares(errors[(groups == name) | (name == "all")]),
            figure(figures.get("percent_open_called_closed")),
            *(figure(figures.get(f"mean_{angle}_error")) for angle in ("yaw", "pitch")),
        ]
        for name, figures in {"all": report, **report["groups"]}.items()
    ]
    header = [
        "`fairface-val`",
        "faces",
        "missed",
        "% within 0.025 / 0.05 / 0.10",
        "% of open faces with an eye `closed`",
    ]
    yield Table("groups", [*header, "yaw error, degrees", "pitch error"], rows)


def measure_signals(setting: Setting) -> Iterator[Table]:
    def closed_eyes(name: str) -> list[int]:
        faces = setting.largest_faces(setting.dataset(name)[1])
        return [[face.right_eye.closed, face.left_eye.closed].count(True) if face else 0 for face in faces]

    empty = setting.dataset("no-face-test")[1]
    false_faces = sum(face is not None for face in setting.largest_faces(empty))
    false_frames = sum(bool(update.faces) for update in time_updates(setting.tracker(), setting.clip("no-face")))
    both = percent(np.equal(closed_eyes("closed-eyes"), 2)) or 0
    rows: list[list[object]] = [
        [f"`no-face-test` pictures with a face, of {len(empty)}", false_faces, goal(false_faces, "at most", 2)],
        ["`no-face.mp4` frames with a face", false_frames, goal(false_frames, "at most", 0)],
        ["`closed-eyes`, both eyes `closed`; a missed face fails", f"{both:.1f}%", goal(both, "at least", 92, "%")],
    ]
    for name in ("scut", "london"):
        either = percent(np.greater(closed_eyes(name), 0)) or 0
        rows.append([f"`{name}`, either eye `closed`", f"{either:.1f}%", goal(either, "at most", 2, "%")])
    yield Table("signals", ["case", "edge-eyes", "goal"], rows)
