"""Settles a picture's type and layout once, at the boundary."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import InputError

Picture = NDArray[np.uint8]  # (height, width) grey, or (height, width, 3 or 4) BGR or BGRA; any strides

MAX_PIXELS = 100_000_000
WRITTEN_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
PICTURE_SUFFIXES = frozenset(  # of the files that are read
    {*WRITTEN_SUFFIXES, ".jpe", ".jfif", ".gif", ".pgm", ".ppm", ".pbm", ".pnm", ".jp2", ".avif", ".heic", ".heif"}
)
_STRIP_PIXELS = 2**15
_UINT8 = np.dtype(np.uint8)


def as_picture(image: Any) -> Picture:
    """Take an OpenCV-style array or a PIL image; 8-bit arrays are not copied. Raises InputError for anything else."""
    if type(image) is not np.ndarray:
        image = np.asarray(image) if isinstance(image, np.ndarray) else _from_pil(image)
    shape = image.shape
    if len(shape) != 2:
        if len(shape) != 3 or shape[2] not in (1, 3, 4):
            raise InputError(f"a picture's shape is (height, width) or (height, width, 1, 3 or 4), not {shape}")
        if shape[2] == 1:
            image = image[:, :, 0]
    if not 0 < shape[0] * shape[1] <= MAX_PIXELS:
        check_size(shape[1], shape[0])
    picture: Picture = image if image.dtype is _UINT8 else _to_8_bit(image)
    return picture


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise InputError(f"the picture is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise InputError(f"the picture is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels")


def _to_8_bit(image: NDArray[Any]) -> Picture:
    if image.dtype == _UINT8:  # pickle makes an equal dtype, not the same one
        return image
    if image.dtype.kind != "u" or image.dtype.itemsize > 2:
        raise InputError(f"a picture's dtype is uint8 or uint16, not {image.dtype}")
    colours = image[:, :, :3] if image.ndim == 3 else image
    # Sensors put 10, 12 or 14 bits in 16-bit files, so the depth comes from the values.
    bits = max(8, int(colours.max()).bit_length())
    picture = np.empty(colours.shape, np.uint8)
    np.right_shift(colours, bits + bits % 2 - 8, out=picture, casting="unsafe")
    return picture


def upright(stored: NDArray[Any], orientation: object) -> NDArray[Any]:
    """A view of the pixels, turned as an EXIF orientation (1 to 8) says."""
    turned = stored.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else stored
    return turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _from_pil(image: Any) -> NDArray[Any]:
    from PIL import ExifTags, Image

    if not isinstance(image, Image.Image):
        raise InputError(f"a picture is a numpy array or a PIL image, not {type(image).__name__}")
    check_size(*image.size)
    try:
        image.load()
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (OSError, SyntaxError, ValueError) as error:  # PIL decodes lazily
        raise InputError(f"the picture cannot be decoded: {error}") from error
    # In strips: for a large photo, whole copies cost more time than decoding it, and a small Pi's memory.
    width, height = image.size
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = _strip_pixels(image.crop((0, top, width, min(height, top + rows))))
        if top == 0:
            stored = np.empty((height, *strip.shape[1:]), strip.dtype)
        stored[top : top + rows] = strip
    return upright(stored, orientation)


def _strip_pixels(strip: Any) -> NDArray[Any]:
    if strip.mode == "I":
        return np.asarray(strip).clip(0, 65535).astype(np.uint16)
    if strip.mode in ("L", "F") or strip.mode.startswith("I;16"):
        return np.asarray(strip)
    if strip.mode in ("1", "LA"):
        return np.asarray(strip.convert("L"))
    # Palettes go through RGBA, since PIL warns when their transparency is dropped.
    colour = strip if strip.mode in ("RGB", "RGBA") else strip.convert("RGBA")
    return np.frombuffer(colour.tobytes("raw", "BGR"), np.uint8).reshape(strip.height, strip.width, 3)
