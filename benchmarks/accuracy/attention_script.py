"""A seeded minute of someone's behaviour, for the renderer, with the events that it calls for and when."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from edge_eyes.results import EventKind
from edge_eyes_lab.render.clips import Script
from edge_eyes_lab.render.pose import Pose

ORDINARY_FOR = 30.0  # seconds of looking about and talking, before the first incident
LOOKING_ABOUT = (10.0, 6.0)  # degrees either way from ahead
SACCADE, HEAD_TURN, LID_FALL, LID_RISE = 0.08, 0.35, 0.08, 0.14  # seconds
# Tracker's defaults
AWAY_AFTER, DISTRACTED_AFTER, EYES_SHUT_AFTER, EYES_OPENED_AFTER, YAWN_AFTER = 0.15, 3.0, 1.5, 0.2, 1.5


class Due(NamedTuple):
    case: str
    kind: EventKind
    time: float


class Behaviour:
    """Each of a pose's fields moves on its own, evenly between the moments that are set for it."""

    def __init__(self, seed: int, ordinary_for: float = ORDINARY_FOR) -> None:
        self._random = random = np.random.default_rng(seed)
        self._moments: defaultdict[str, list[tuple[float, float]]] = defaultdict(lambda: [(0.0, 0.0)])
        self.time, self.ordinary_for = 0.0, ordinary_for
        self.due: list[Due] = []
        self._be_ordinary(ordinary_for)
        side = random.choice([-1, 1])
        by_head = (side * random.uniform(35, 60), 0), (random.uniform(-20, 20), -random.uniform(30, 40))
        by_eyes = (-side * random.uniform(28, 36), 0), (side * random.uniform(15, 25), -random.uniform(22, 27))
        incidents = [
            lambda: self._glance("glance by head", by_head[0], 0.8, random.uniform(3.4, 3.8)),
            lambda: self._glance("glance by head", by_head[1], 0.7, random.uniform(0.8, 1.5)),
            lambda: self._glance("glance by eyes alone", by_eyes[0], 0.0, random.uniform(0.7, 1.5)),
            lambda: self._glance("glance by eyes alone", by_eyes[1], 0.0, random.uniform(0.7, 1.5)),
            lambda: self._microsleep(random.uniform(0.8, 1.2)),
            lambda: self._microsleep(random.uniform(1.9, 2.6)),
            self._yawn,
        ]
        for index in random.permutation(len(incidents)):
            self._look((0, 0), 0, self.time)
            self.time += 0.8
            incidents[index]()
        self.time += 0.8

    def script(self) -> Script:
        times = sorted({self.time, *(time for moments in self._moments.values() for time, _ in moments)})
        fields = {
            name: np.interp(times, at, to)
            for name, moments in self._moments.items()
            for at, to in [np.array(moments).T]
        }
        return [(time, Pose(**{name: fields[name][row] for name in fields})) for row, time in enumerate(times)]

    def _move(self, start: float, takes: float, **targets: float) -> None:
        for name, value in targets.items():
            moments = self._moments[name]
            begin = max(start, moments[-1][0])
            moments += [(begin, moments[-1][1]), (begin + takes, value)]

    def _look(self, gaze: tuple[float, float], head_share: float, at: float) -> None:
        self._move(at, SACCADE, gaze_yaw=gaze[0], gaze_pitch=gaze[1])
        self._move(at, HEAD_TURN, yaw=head_share * gaze[0], pitch=head_share * gaze[1])

    def _shut(self, at: float, seconds: float) -> None:
        self._move(at, LID_FALL, right_shut=1, left_shut=1)
        self._move(at + seconds, LID_RISE, right_shut=0, left_shut=0)

    def _be_ordinary(self, seconds: float) -> None:
        random, at = self._random, 0.0
        while (at := at + random.uniform(0.5, 2.0)) < seconds - HEAD_TURN:
            yaw, pitch = random.uniform(-1, 1, 2) * LOOKING_ABOUT
            self._look((yaw, pitch), random.uniform(0.2, 0.8), at)
        at = 0.0
        while (at := at + random.uniform(1.5, 5.0)) < seconds - 0.5:
            self._shut(at, random.uniform(0.12, 0.25))
        at = seconds * random.uniform(0.1, 0.3)
        while (at := at + random.uniform(0.2, 0.35) + (random.random() < 0.1)) < 0.7 * seconds:  # syllables and pauses
            self._move(at, 0.1, mouth_open=random.uniform(0.15, 0.45))
            self._move(at + 0.1, 0.1, mouth_open=random.uniform(0, 0.08))
        self._move(0.75 * seconds, 0.2, smile=0.6, squint=0.3)
        for beat in range(int(0.07 * seconds / 0.24)):  # a laugh
            self._move(0.75 * seconds + 0.24 * beat, 0.12, mouth_open=0.65)
            self._move(0.75 * seconds + 0.24 * beat + 0.12, 0.12, mouth_open=0.35)
        self._move(0.82 * seconds, 0.3, mouth_open=0, smile=0, squint=0)
        self.time = seconds

    def _glance(self, case: str, gaze: tuple[float, float], head_share: float, seconds: float) -> None:
        left_at = self.time + SACCADE / 2
        self._look(gaze, head_share, self.time)
        self._look((0, 0), 0, self.time + seconds)
        self.due += [Due(case, "looked_away", left_at + AWAY_AFTER)]
        self.due += [Due("the look back", "looked_back", left_at + seconds + AWAY_AFTER)]
        if seconds > DISTRACTED_AFTER:
            self.due += [Due("3 s away", "distracted", left_at + DISTRACTED_AFTER)]
        self.time += seconds + HEAD_TURN

    def _microsleep(self, seconds: float) -> None:
        self._shut(self.time, seconds)
        shut_at, open_at = self.time + LID_FALL / 2, self.time + seconds + LID_RISE / 2
        if seconds < EYES_SHUT_AFTER:
            self.due += [Due("microsleep", "long_blink", open_at)]
        else:
            self.due += [Due("microsleep", "eyes_shut", shut_at + EYES_SHUT_AFTER)]
            self.due += [Due("waking", "eyes_opened", open_at + EYES_OPENED_AFTER)]
        self.time += seconds + LID_RISE

    def _yawn(self) -> None:
        widest, held = self._random.uniform(0.75, 1.0), self._random.uniform(1.8, 2.6)
        self._move(self.time, 0.8, mouth_open=widest, squint=0.4)
        self._move(self.time + 0.8 + held, 0.6, mouth_open=0, squint=0)
        self.due += [Due("yawn", "yawn", self.time + 0.8 * 0.5 / widest + YAWN_AFTER)]
        self.time += 1.4 + held
