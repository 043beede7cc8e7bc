"""The cascade taken apart, for timing."""

from collections.abc import Callable
from functools import partial

from edge_eyes.errors import InputError
from edge_eyes.methods.cascade.finder import Finder
from edge_eyes.methods.cascade.layout import Look
from edge_eyes.methods.locator import Locator, least_eye_distance
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.runtime.sampling import with_channels


def cascade_stages(picture: Picture, bundle: Bundle) -> dict[str, Callable[[], object]]:
    """Each stage as a call that can be repeated, on the picture's largest face. Raises InputError if it has none."""
    locator, pixels = Locator(bundle, "builtin"), with_channels(picture)
    height, width = pixels.shape[:2]
    least = least_eye_distance(height, width, None)
    found, strips = locator.search(pixels, least, 1), locator.finder.plan(height, width, least)
    if not found:
        raise InputError("the stages are timed on a face, and this picture has none")
    live = Locator(bundle, "builtin", live=True)

    def search(finder: Finder) -> object:
        return list(finder.propose(pixels, strips))

    calls: dict[str, Callable[[], object]] = {
        f"{name}, whole frame": partial(search, finder) for name, finder in live.finders.items()
    }
    for name, stage in (live.cascade.stages | locator.cascade.stages).items():
        calls[f"{name}, sampling"] = partial(stage.sample, stage.plan(Look(name)), pixels, found[0])
        calls[f"{name}, network"] = stage.network.invoke
    return calls
