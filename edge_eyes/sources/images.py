"""Picture files."""

import os
import struct
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from edge_eyes.errors import InputError
from edge_eyes.picture import MAX_PIXELS, Picture, as_picture, check_size

# HEIC is listed so that a phone's photos are reported as unreadable, not passed over in silence.
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"}
    | {".pgm", ".ppm", ".pbm", ".pnm", ".jp2", ".avif", ".heic", ".heif"}
)
STRIP_PIXELS = 2**15
_WARNING_FILTERS = threading.Lock()  # they are global to the process


def picture_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Files as given, and for a folder the pictures directly inside it, by name. An empty folder is an error."""
    found = []
    for path in map(Path, paths):
        found += _pictures_in(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (Path.is_dir may raise)
    return found


def read_picture(path: str | os.PathLike[str]) -> Picture:
    """The file as an upright 8-bit grey, BGR or BGRA array."""
    try:
        with Path(path).open("rb") as file:
            return _decode(file)
    except InputError as error:
        cause = str(error)
    except UnidentifiedImageError:
        cause = "not a picture that can be read (JPEG, PNG, WebP, TIFF, BMP, GIF and PNM can)"
    except Image.DecompressionBombError:
        cause = f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels"
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"the picture cannot be decoded: {error}"
    raise InputError(f"{os.fspath(path)}: {cause}")


def _pictures_in(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    pictures = [
        path for path in entries if path.suffix.lower() in SUFFIXES and path.name[0] != "." and not path.is_dir()
    ]
    if not pictures:
        raise InputError(f"{folder}: no pictures in this folder (its subfolders are not searched)")
    return pictures


def _decode(file: BinaryIO) -> Picture:
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):  # of odd EXIF, and of sizes that we allow
        image = Image.open(file)
        check_size(*image.size)
        if image.format == "EPS":  # Pillow would hand it to Ghostscript
            raise UnidentifiedImageError
        if image.format != "PNG":  # which would decode the pixels here
            image.getexif()
    if not _is_too_deep_for_pillow(image):
        return _upright_bgr(image) if image.mode == "RGB" else as_picture(image)
    # Pillow keeps only the top byte of 16-bit colour, where 10-bit values leave next to nothing.
    import cv2

    (image.load if image.format == "TIFF" else image.verify)()  # OpenCV would print its complaints
    file.seek(0)
    deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if deep is None:
        raise InputError("the picture cannot be decoded: it is damaged or cut short")
    return as_picture(deep)


def _upright_bgr(image: Image.Image) -> Picture:
    """In strips: for a large photo, whole copies cost more time than decoding it, and a small Pi's memory."""
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        stored, image = image, ImageOps.exif_transpose(image)
        stored.close()
    width, height = image.size
    picture, rows = np.empty((height, width, 3), np.uint8), max(1, STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(height, top + rows))).tobytes("raw", "BGR")
        picture[top : top + rows] = np.frombuffer(strip, np.uint8).reshape(-1, width, 3)
    return picture


def _is_too_deep_for_pillow(image: ImageFile.ImageFile) -> bool:
    if not image.tile:
        return False
    codec, _, _, layout = image.tile[0]
    if codec == "ppm" and isinstance(layout, tuple):  # grey too, which Pillow would decode in pure Python
        return int(layout[-1]) > 255
    return image.mode in ("RGB", "RGBA") and ";16" in str(layout)
