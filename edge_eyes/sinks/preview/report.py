"""The answer to a page's request: what has happened since it last asked, the verdict, and the picture."""

from typing import Any, Protocol

from edge_eyes.results import Result
from edge_eyes.sinks.preview import verdict as verdicts
from edge_eyes.sinks.preview.feed import Entry, Feed, Shot
from edge_eyes.sinks.preview.verdict import Judge, Verdict, chosen_face

WAIT_SECONDS = 0.2  # for a frame. A browser's windows share six connections, so none is held for long.
STALL_SECONDS = 1.3  # without a frame, or longer where frames are meant to be few
STALL_FRAMES = 2.5
TRACE_SECONDS = 10.0
VERDICT_SECONDS = 0.8
RATE_SECONDS = 2.0


class Source(Protocol):
    """What the page needs to know of where the frames come from."""

    @property
    def kind(self) -> str: ...

    @property
    def problem(self) -> str: ...

    @property
    def fps(self) -> float | None: ...

    @property
    def own_fps(self) -> float | None: ...


def report(feed: Feed, source: Source, judge: Judge, since: int, face_id: int | None, picture: bool) -> dict[str, Any]:
    """Results after the one numbered `since`. `face_id` is the face whose eyes are shown and judged, if it is there."""
    shot = feed.watch(WAIT_SECONDS)
    history = feed.history()
    verdict = _verdict(feed, source, judge, shot, history, face_id)
    answer: dict[str, Any] = {
        "run": feed.run,
        "number": history[-1].number if history else since,
        "results": [_in_brief(entry.result) for entry in _latest(history, TRACE_SECONDS) if entry.number > since],
        "verdict": verdict,
        "over": verdict in (verdicts.ENDED, verdicts.STOPPED),
        "fps": _frame_rate(history),
    }
    if shot is not None and picture and verdict.level != "bad":
        from edge_eyes.sinks.preview.view import view

        result = shot.entry.result
        answer["view"] = view(result, shot.picture, chosen_face(result, face_id))
    return answer


def _verdict(
    feed: Feed, source: Source, judge: Judge, shot: Shot | None, history: list[Entry], face_id: int | None
) -> Verdict:
    if feed.ending:
        return verdicts.ENDED if feed.ending == "ended" else verdicts.STOPPED
    if history[-1].result.camera == "lost" if history else source.problem:
        return verdicts.no_camera(source.problem)
    slowest = min(filter(None, (source.fps, source.own_fps)), default=None)
    if feed.quiet_for() > max(STALL_SECONDS, STALL_FRAMES / slowest if slowest else 0):
        return verdicts.STALLED
    if shot is None or shot.picture is None or not history:
        return verdicts.WAITING
    results = [entry.result for entry in _latest(history, VERDICT_SECONDS) if entry.result.camera == "ok"]
    return judge.judge(results, shot.picture, face_id)


def _in_brief(result: Result) -> dict[str, Any]:
    """What the trace, the events and the dot need. Whole results would be too much for a slow link."""
    faces = [
        {"id": face.id, "openness": (face.right_eye.openness, face.left_eye.openness), "screen": face.screen}
        for face in result.faces
    ]
    return {"time": result.time, "faces": faces, "events": result.events}


def _latest(history: list[Entry], seconds: float) -> list[Entry]:
    return [entry for entry in history if history[-1].came - entry.came <= seconds]


def _frame_rate(history: list[Entry]) -> float | None:
    entries = history[-max(2, len(_latest(history, RATE_SECONDS))) :]
    if not entries or (seconds := entries[-1].came - entries[0].came) < RATE_SECONDS / 4:
        return None
    return (entries[-1].result.frame - entries[0].result.frame) / seconds
