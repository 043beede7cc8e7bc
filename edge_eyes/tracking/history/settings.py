"""What the kernel needs to know of a Tracker. docs/python.md explains the settings."""

from edge_eyes.methods.signals import OPTICS
from edge_eyes.runtime.jit import record

LONGEST_GAP = 2.0  # seconds between frames, for smoothing and the timing of events to carry on
FIRST_TIME = 1000.0  # where a history's clock starts, so that a time of 0 in a new record is long ago

SETTINGS = record(
    height=int,  # of the frames
    width=int,
    optics=OPTICS,
    least_size=float,  # pixels; a face below it is let go
    sure_score=float,  # the model's logit for a face beyond doubt
    smoothing=float,
    away_angle=float,  # degrees
    drowsy_perclos=float,
    perclos_window=float,  # this and the rest are seconds
    long_blink_after=float,
    eyes_shut_after=float,
    hidden_after=float,
    yawn_after=float,
    away_after=float,
    distracted_after=float,
    distracted_total=float,
    distracted_window=float,
)
