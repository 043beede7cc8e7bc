"""The whole tracker, networks included, on a rendered person who acts out a script."""

from benchmarks.accuracy.attention import events_in, false_events, is_in_time, rendered_clips
from benchmarks.accuracy.attention_script import Behaviour
from benchmarks.setting import Setting


def test_glances_microsleeps_and_a_yawn_are_reported_in_time_and_nothing_before_them(shared, tmp_path):
    setting, behaviour = Setting(shared, tmp_path, None, None, quick=True), Behaviour(0, ordinary_for=8.0)
    (clip,) = rendered_clips(setting, [behaviour])
    events = events_in(setting.tracker(), clip)
    assert false_events(behaviour, events) == []
    assert [due for due in behaviour.due if not is_in_time(due, events)] == []
