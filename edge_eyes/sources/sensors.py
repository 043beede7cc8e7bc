"""What is known of Raspberry Pi's camera modules: their lenses, and the sensor modes that see everything."""

from edge_eyes.lens import Lens
from edge_eyes.sources.base import Size

# By libcamera's name: the official module's lens across the whole sensor, and that sensor's width in pixels.
# From the hardware specifications in Raspberry Pi's documentation. The HQ and GS cameras take any lens.
_MODULES = {
    "ov5647": (Lens(53.5, is_guess=False), 2592),
    "imx219": (Lens(62.2, is_guess=False), 3280),
    "imx708": (Lens(67.2, is_guess=False), 4608),  # the stated angle is 66, and the stated focal length gives 68.5
    "imx708_wide": (Lens(102.0, 0.1, is_guess=False), 4608),  # this distortion gives its 67 degrees of height too
    "imx500": (Lens(66.5, is_guess=False), 4056),
}


def has_known_lens(model: str) -> bool:
    return model.removesuffix("_noir") in _MODULES


def lens_of(model: str, crop_width: int | None) -> Lens:
    """The lens of a picture made from `crop_width` pixels of that sensor. For an unknown module, a guess."""
    if not (has_known_lens(model) and crop_width):
        return Lens()
    lens, sensor_width = _MODULES[model.removesuffix("_noir")]
    return lens.cropped(crop_width / sensor_width)


def binned_sizes(resolution: Size, picture: Size) -> list[Size]:
    """Sensor modes to ask for, cheapest first: a sensor keeps its whole view by adding up 4x4 or 2x2 pixels."""
    binned = [(resolution[0] // factor, resolution[1] // factor) for factor in (4, 2)]
    return [size for size in binned if size[0] >= picture[0] and size[1] >= picture[1]] + [resolution]
