"""The cascade taken apart, for timing."""

from collections.abc import Callable
from functools import partial

from edge_eyes.errors import InputError
from edge_eyes.methods.cascade.finder import plan_strips
from edge_eyes.methods.locator import Locator, least_eye_distance
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.runtime.sampling import with_channels


def cascade_stages(picture: Picture, bundle: Bundle) -> dict[str, Callable[[], object]]:
    """Each stage as a call that can be repeated, on the picture's largest face."""
    locator, pixels = Locator(bundle, "builtin"), with_channels(picture)
    least = least_eye_distance(pixels.shape[0], pixels.shape[1], None)
    found, strips = locator.search(pixels, least, 1), plan_strips(*pixels.shape[:2], least)
    if not found:
        raise InputError("the stages are timed on a face, and this picture has none")
    stages: dict[str, Callable[[], object]] = {
        "finder, whole frame": lambda: list(locator.finder.propose(pixels, strips))
    }
    cascade = locator.cascade
    for name, stage in (("face", cascade.face), ("coarse eyes", cascade.coarse), ("fine eyes", cascade.fine)):
        stages[f"{name}, sampling"] = partial(stage.look, pixels, found[0].view("f8"))
        stages[f"{name}, network"] = stage.invoke
    return stages
