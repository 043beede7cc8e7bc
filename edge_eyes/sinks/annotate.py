"""Marked-up frames, as a video, a folder of pictures or one picture."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from edge_eyes.errors import DISK_FULL, InputError
from edge_eyes.picture import WRITTEN_SUFFIXES, Picture
from edge_eyes.results import Result
from edge_eyes.sinks.backlog import Backlog, warn
from edge_eyes.sinks.base import Sink
from edge_eyes.sinks.destination import Replacement, check_room, free_name, refuse_other_kind
from edge_eyes.sinks.drawing import Underlay, draw, no_camera

if TYPE_CHECKING:
    from edge_eyes.sinks.recording import Recording

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi")
BACKLOG_BYTES = 16 * 2**20
# It follows the picture's own data, where every format allows it and any editor drops it.
TRAILER = b"\nmarked up by edge-eyes\n"
_FRAMES = "frame-[0-9]*.jpg"


@contextmanager
def open_annotation(path: Path, *, live: bool, fps: float, underlay: Underlay | None = None) -> Iterator[Sink]:
    """The path's ending chooses: a video, a picture of the last frame, or with none a folder of frames.

    A live source writes beside what is there. A job replaces an earlier job's output once it has succeeded.
    """
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix and suffix not in (*VIDEO_SUFFIXES, *WRITTEN_SUFFIXES):
        raise InputError(f"--annotate {path}: name a video (.mp4, .mkv, .avi), a picture (.jpg, .png) or a folder")
    _make_folder(path.parent if suffix else path, live)
    with ExitStack() as stack:
        sink: Sink
        if suffix in WRITTEN_SUFFIXES:
            if live:
                sink = _LastFrame(
                    partial(replace_picture, _announced(path, free_name(path, is_marked_picture))), underlay
                )
            else:
                draft = stack.enter_context(Replacement(path, is_marked_picture)).draft
                sink = _LastFrame(partial(save_picture, draft), underlay)
        elif suffix:
            from edge_eyes.sinks.recording import is_recording

            if live:
                sink = _Background(path, _Video(path, fps, underlay, live=True), path.parent)
            else:
                sink = _Video(stack.enter_context(Replacement(path, is_recording)).draft, fps, underlay, live=False)
        elif live:
            folder = _announced(path, free_name(path / "restart")) if any(path.glob(_FRAMES)) else path
            sink = _Background(path, _Frames(folder, underlay), path)
        else:
            sink = _Frames(stack.enter_context(_replacing_frames(path)), underlay)
        yield stack.enter_context(closing(sink))


def replace_picture(path: Path, picture: Picture) -> None:
    """Save it whole or not at all, and over no picture but one that was saved here. Raises InputError or OSError."""
    with Replacement(path, is_marked_picture) as replacement:
        save_picture(replacement.draft, picture)


def save_picture(path: Path, picture: Picture) -> None:
    """Write it in the format of the path's ending, or leave no file. Raises InputError or OSError."""
    # WebP is lossless, and very slow, unless it is given a quality.
    options = [cv2.IMWRITE_WEBP_QUALITY, 95] if path.suffix.lower() == ".webp" else []
    try:
        encoded, content = cv2.imencode(path.suffix, picture, options)
    except cv2.error:
        encoded = False
    if not encoded:
        raise InputError(f"{path}: a {picture.shape[1]}x{picture.shape[0]} picture does not fit this format")
    file = path.open("wb")
    try:
        with file:
            file.writelines([content.data, TRAILER])
    except OSError as error:
        if path.is_file():
            path.unlink()
        error.filename = path
        raise


def is_marked_picture(path: Path) -> bool:
    """Whether `save_picture` wrote it."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(TRAILER)))
        return file.read() == TRAILER


class _LastFrame:
    def __init__(self, save: Callable[[Picture], None], underlay: Underlay | None) -> None:
        self._save = save
        self._underlay = underlay
        self._last: tuple[Result, Picture | None] | None = None

    def write(self, result: Result, picture: Picture | None) -> None:
        self._last = result, None if picture is None else picture.copy()

    def close(self) -> None:
        if self._last is not None:
            self._save(_canvas(*self._last, self._underlay))


class _Frames:
    def __init__(self, folder: Path, underlay: Underlay | None) -> None:
        self._folder = folder
        self._underlay = underlay

    def write(self, result: Result, picture: Picture | None) -> None:
        if picture is not None:
            self._folder.mkdir(exist_ok=True)
            save_picture(self._folder / f"frame-{result.frame:06d}.jpg", _canvas(result, picture, self._underlay))

    def close(self) -> None:
        pass


class _Video:
    def __init__(self, path: Path, fps: float, underlay: Underlay | None, *, live: bool) -> None:
        self._path, self._fps, self._underlay, self._live = path, fps, underlay, live
        self._recording: Recording | None = None

    def write(self, result: Result, picture: Picture | None) -> None:
        from edge_eyes.sinks.recording import Recording

        if self._recording is None:
            if picture is None:  # the first picture sets the size
                return
            path = _announced(self._path, free_name(self._path)) if self._live else self._path
            self._recording = Recording(path, (result.width, result.height), self._fps, endless=self._live)
        try:
            self._recording.write(_canvas(result, picture, self._underlay), result.time)
        except OSError:
            self._recording = None  # FFmpeg cannot go on with that file, so a live source starts the next
            raise

    def close(self) -> None:
        if self._recording is not None:
            self._recording.close()


class _Background:
    """Draws and writes in another thread, stops short of filling the disk, and drops the frames that must wait."""

    def __init__(self, path: Path, sink: Sink, folder: Path) -> None:
        self._sink = sink
        self._folder = folder
        self._backlog = Backlog(str(path), self._save, 2)

    @property
    def problem(self) -> str:
        return self._backlog.problem

    def write(self, result: Result, picture: Picture | None) -> None:
        if picture is not None:
            self._backlog.limit = max(2, BACKLOG_BYTES // picture.nbytes)
        self._backlog.put((result, None if picture is None else picture.copy()))

    def close(self) -> None:
        if self._backlog.close():
            self._sink.close()

    def _save(self, frame: tuple[Result, Picture | None]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        check_room(self._folder)
        self._sink.write(*frame)


@contextmanager
def _replacing_frames(folder: Path) -> Iterator[Path]:
    """As `Replacement`, for all the frames of a folder."""
    earlier = list(folder.glob(_FRAMES))
    for path in earlier:
        refuse_other_kind(path, is_marked_picture)
    draft = free_name(folder / "partial") if earlier else folder
    try:
        yield draft
    except BaseException:
        if earlier and draft.exists():
            warn(f"the frames in {folder} are as they were; what this run did is in {draft}")
        raise
    if earlier and draft.exists():
        for path in earlier:
            path.unlink()
        for path in draft.glob(_FRAMES):
            path.replace(folder / path.name)
        with suppress(OSError):
            draft.rmdir()


def _make_folder(folder: Path, live: bool) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if not (live and error.errno in DISK_FULL):  # each frame then tries again
            raise
    if folder.exists() and not os.access(folder, os.W_OK):
        raise InputError(f"--annotate: no permission to write in {folder}")


def _announced(asked: Path, chosen: Path) -> Path:
    if chosen != asked:
        warn(f"what is in {asked} is kept, and this run goes to {chosen}")
    return chosen


def _canvas(result: Result, picture: Picture | None, underlay: Underlay | None) -> Picture:
    if picture is None:
        return no_camera(result.width or 320, result.height or 240)
    return draw(picture, result.faces, underlay=underlay)
