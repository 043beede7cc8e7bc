import runpy
from pathlib import Path

import pytest
from actor_rig import HIDDEN, SHUT, Actor

import edge_eyes

sound = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "drowsiness_alarm.py"))["sound"]


def said_of(spells, capsys):
    """What the alarm says of someone who is attentive, does these things, and is attentive again."""
    person, results = Actor(10), []
    for seconds, looks in [(6, {}), *spells, (1, {})]:
        for _ in range(round(10 * seconds)):
            person.faces.clear()
            person.hold(0.1, **looks)
            results.append(edge_eyes.Result(0, person.time, 320, 240, "", person.faces.copy(), person.tracker.events))
    sound(results)
    return list(dict.fromkeys(line.split(" s  ")[1] for line in capsys.readouterr().out.splitlines()))


@pytest.mark.parametrize(
    ("spells", "said"),
    [
        ([(0.3, {"gap": SHUT}), (1, {"gaze": (40, 0)})], []),
        ([(3, {"gap": SHUT})], ["ALARM: the eyes are shut", "all clear"]),
        (
            [(2, {"gap": SHUT}), (3, {"away": True})],
            ["ALARM: the eyes are shut", "ALARM: the face is lost", "all clear"],
        ),
        ([(4, {"gaze": (40, 0)})], ["ALARM: looking away for too long", "all clear"]),
        ([(3, {"gap": HIDDEN})], ["WARNING: the eyes cannot be seen, so sleep would go unnoticed", "all clear"]),
        ([(0.8, {"gap": SHUT}), (2, {})] * 3, ["WARNING: drowsy, take a break"]),
    ],
    ids=["a blink and a glance", "sleep", "a nod out of view", "a phone", "sunglasses", "long blinks"],
)
def test_what_the_alarm_says(spells, said, capsys):
    assert said_of(spells, capsys) == said


def test_a_lost_camera_rings_every_second(capsys):
    sound([edge_eyes.Result(0, float(time), 320, 240, "", [], [], "lost") for time in range(3)])
    assert capsys.readouterr().out.count("ALARM: the camera is lost") == 3
