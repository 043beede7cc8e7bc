"""Picture files."""

import os
import struct
import threading
import warnings
from collections.abc import Iterable
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from edge_eyes.addresses import name_location
from edge_eyes.errors import InputError
from edge_eyes.files import muted_stderr
from edge_eyes.picture import MAX_PIXELS, PICTURE_SUFFIXES, Picture, as_picture, check_size, upright

LARGE_JPEG_PIXELS = 13_000_000  # above this, Pillow's four bytes a pixel beside our three are too many for a small Pi
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_THUMBNAIL = 1  # the bit of a TIFF's NewSubfileType
_DAMAGED = "the picture cannot be decoded: it is damaged or cut short"
_RAW = "a camera's raw file, such as DNG, cannot be read: export it as JPEG or PNG"
_WARNING_FILTERS = threading.Lock()  # they are global to the process


def picture_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Files as given, and for a folder the pictures directly inside it, by name. An empty folder is an error."""
    found = []
    for path in map(Path, paths):
        found += _pictures_in(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (Path.is_dir may raise)
    return found


def read_picture(path: str | os.PathLike[str]) -> Picture:
    """The file as an upright 8-bit grey, BGR or BGRA array, of any strides. Raises InputError, which names it."""
    try:
        with Path(path).open("rb") as file:
            return _decode(file)
    except InputError as error:
        cause = str(error)
    except UnidentifiedImageError:
        is_raw = Path(path).suffix.lower() == ".dng"
        cause = _RAW if is_raw else "not a picture that can be read (JPEG, PNG, WebP, TIFF, BMP, GIF, PNM and HEIC can)"
    except Image.DecompressionBombError:
        cause = f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels"
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"the picture cannot be decoded: {error}"
    raise InputError(f"{name_location(path)}: {cause}")


def _pictures_in(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    pictures = [
        path
        for path in entries
        if path.suffix.lower() in PICTURE_SUFFIXES and path.name[0] != "." and not path.is_dir()
    ]
    if not pictures:
        raise InputError(f"{folder}: no pictures in this folder (its subfolders are not searched)")
    return pictures


def _decode(file: BufferedReader) -> Picture:
    header = file.peek(12)
    if header[4:8] == b"ftyp" and header[8:12] in _HEIF_BRANDS and b"avif" not in header[:40]:
        return _decode_heif(file)
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):  # of odd EXIF, and of sizes that we allow
        image = Image.open(file)
        check_size(*image.size)
        if image.format == "EPS":  # Pillow would hand it to Ghostscript
            raise UnidentifiedImageError
        if _is_raw(image, header):
            raise InputError(_RAW)
        if image.format != "PNG":  # which would decode the pixels here
            image.getexif()
    is_large = image.width * image.height > LARGE_JPEG_PIXELS
    if is_large and image.format in ("JPEG", "MPO") and image.mode == "RGB" and file.seekable():
        return _decode_large_jpeg(image, file)
    if not _is_too_deep_for_pillow(image):
        return as_picture(image)
    # Pillow keeps only the top byte of 16-bit colour, where 10-bit values leave next to nothing.
    import cv2

    (image.load if image.format == "TIFF" else image.verify)()  # OpenCV would print its complaints
    file.seek(0)
    deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if deep is None:
        raise InputError(_DAMAGED)
    return as_picture(deep)


def _decode_large_jpeg(image: ImageFile.ImageFile, file: BinaryIO) -> Picture:
    """OpenCV decodes straight into our array, but passes over damage, so Pillow first reads it in small."""
    import cv2

    width, height = image.size
    image.draft("L", (1, 1))
    image.load()
    stored = np.empty((height, width, 3), np.uint8)
    with muted_stderr():
        decoded = cv2.imread(f"/dev/fd/{file.fileno()}", stored, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if decoded is None:
        raise InputError(_DAMAGED)
    return upright(decoded, image.getexif().get(ExifTags.Base.Orientation))


def _decode_heif(file: BinaryIO) -> Picture:
    try:
        import pillow_heif
    except ModuleNotFoundError:
        raise InputError("HEIC needs the heic extra: in the edge-eyes checkout, run pip install '.[heic]'") from None
    try:
        heif = pillow_heif.open_heif(file, bgr_mode=True)
        check_size(*heif.size)
        return as_picture(np.asarray(heif))  # libheif has turned it upright
    except RuntimeError as error:
        raise InputError(_DAMAGED) from error


def _is_raw(image: ImageFile.ImageFile, header: bytes) -> bool:
    """Raw files are TIFFs whose first picture is a thumbnail, which is what Pillow would give."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return False
    tags = image.tag_v2
    return (
        ExifTags.Base.DNGVersion in tags
        or tags.get(ExifTags.Base.NewSubfileType) == _THUMBNAIL
        or header[8:10] == b"CR"
    )


def _is_too_deep_for_pillow(image: ImageFile.ImageFile) -> bool:
    if not image.tile:
        return False
    codec, _, _, layout = image.tile[0]
    if codec == "ppm" and isinstance(layout, tuple):  # grey too, which Pillow would decode in pure Python
        return int(layout[-1]) > 255
    return image.mode in ("RGB", "RGBA") and ";16" in str(layout)
