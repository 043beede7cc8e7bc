"""Marked-up frames, as a video, a folder of pictures or one picture."""

import errno
import os
import shutil
from pathlib import Path

import cv2
import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.results import Result
from edge_eyes.sinks.backlog import DISK_FULL, Backlog
from edge_eyes.sinks.drawing import Underlay, annotated, no_camera

VIDEO_CODECS = {".mp4": "mp4v", ".m4v": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
BACKLOG_BYTES = 16 * 2**20
VIDEO_RESERVE_BYTES = 2**20  # to finish the file in; its index grows with the frames
INDEX_BYTES_PER_FRAME = 32


def save_picture(path: Path, picture: Picture) -> None:
    # WebP is lossless, and very slow, unless it is given a quality.
    options = [cv2.IMWRITE_WEBP_QUALITY, 95] if path.suffix.lower() == ".webp" else []
    try:
        encoded, content = cv2.imencode(path.suffix, picture, options)
    except cv2.error:
        encoded = False
    if not encoded:
        raise InputError(f"{path}: a {picture.shape[1]}x{picture.shape[0]} picture does not fit this format")
    try:
        path.write_bytes(content.data)
    except OSError as error:
        error.filename = path
        raise


class Annotation:
    """The path's ending chooses: a video, a picture of the last frame, or with none a folder of frames."""

    def __init__(self, path: Path, *, live: bool, fps: float | None, underlay: Underlay | None = None) -> None:
        suffix = "" if path.is_dir() else path.suffix.lower()
        if suffix and suffix not in (*VIDEO_CODECS, *PICTURE_SUFFIXES):
            raise InputError(f"--annotate {path}: name a video (.mp4, .mkv, .avi), a picture (.jpg, .png) or a folder")
        self._folder = folder = path.parent if suffix else path
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            if not (live and error.errno in DISK_FULL):  # each frame then tries again
                raise
        if folder.exists() and not os.access(folder, os.W_OK):
            raise InputError(f"--annotate {path}: no permission to write in {folder}")
        self._path = path
        self._live = live
        self._underlay = underlay
        self._video = _Video(path, fps or 30.0) if suffix in VIDEO_CODECS else None
        self._only_last = suffix in PICTURE_SUFFIXES
        self._last: tuple[Result, Picture | None] | None = None
        self._backlog: Backlog[tuple[Result, Picture | None]] | None = None

    def write(self, result: Result, picture: Picture | None) -> None:
        if not (self._live or self._only_last):
            self._save((result, picture))
            return
        self._last = result, None if picture is None else picture.copy()
        if self._only_last:
            return
        if self._backlog is None and picture is not None:  # whose size sets the limit
            self._backlog = Backlog(str(self._path), self._save, max(2, BACKLOG_BYTES // picture.nbytes))
        if self._backlog is not None:
            self._backlog.put(self._last)

    def close(self) -> None:
        if self._only_last and self._last is not None:
            save_picture(self._path, self._draw(*self._last))
        if (self._backlog is None or self._backlog.close()) and self._video is not None:
            self._video.close()

    def _draw(self, result: Result, picture: Picture | None) -> Picture:
        if picture is None:
            return no_camera(result.width or 320, result.height or 240)
        return annotated(picture, result.faces, self._underlay)

    def _save(self, frame: tuple[Result, Picture | None]) -> None:
        result, picture = frame
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._video is not None:
            self._video.write(self._draw(result, picture))
        elif picture is not None:
            save_picture(self._path / f"frame-{result.frame:06d}.jpg", self._draw(result, picture))


class _Video:
    def __init__(self, path: Path, fps: float) -> None:
        self._path = path.absolute()  # so that FFmpeg takes no part of the name for a protocol
        self._fps = fps
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._frames = 0

    def write(self, canvas: Picture) -> None:
        # OpenCV does not report a failed write, and an MP4 without its closing index cannot be played.
        needed = VIDEO_RESERVE_BYTES + INDEX_BYTES_PER_FRAME * self._frames + canvas.nbytes
        if shutil.disk_usage(self._path.parent).free < needed:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._path))
        writer = self._writer or self._open(canvas)
        writer.write(_fit(canvas, *self._size))
        self._frames += 1

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()

    def _open(self, canvas: Picture) -> cv2.VideoWriter:
        height, width = canvas.shape[:2]
        self._size = width + width % 2, height + height % 2  # the codecs need even sides
        codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[self._path.suffix.lower()])
        writer = cv2.VideoWriter(str(self._path), cv2.CAP_FFMPEG, codec, self._fps, self._size)
        if not writer.isOpened():
            raise OSError(errno.EIO, f"cannot write a {width}x{height} video there", str(self._path))
        self._writer = writer
        return writer


def _fit(canvas: Picture, width: int, height: int) -> Picture:
    """A video keeps its first size, so a frame of another size is shrunk or padded, never stretched."""
    if canvas.shape[:2] == (height, width):
        return canvas
    scale = min(width / canvas.shape[1], height / canvas.shape[0])
    if scale < 1:
        size = max(1, int(canvas.shape[1] * scale)), max(1, int(canvas.shape[0] * scale))
        canvas = np.asarray(cv2.resize(canvas, size, interpolation=cv2.INTER_AREA), np.uint8)
    return np.pad(canvas, ((0, height - canvas.shape[0]), (0, width - canvas.shape[1]), (0, 0)))
