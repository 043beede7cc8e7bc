"""CLUED: Maia, Gomes and de Souza, "Automatic Eye Localization in Color Images", SIBGRAPI 2007."""

import colorsys

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.methods.clued.clusters import make_clusters
from edge_eyes.methods.clued.kernels import GREY_TOLERANCE, MOST_SAMPLES, NO_COLOUR, find_eye_clusters
from edge_eyes.methods.clued.settings import read_settings
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Box, Point
from edge_eyes.runtime.sampling import with_channels


class Clued:
    """It holds working space, so it belongs to one thread."""

    needs_colour = True

    def __init__(self, bundle: Bundle) -> None:
        self.settings = read_settings(bundle)
        self._clusters = make_clusters(self.settings.clusters)
        self._points = np.zeros((MOST_SAMPLES**2, 3), np.int32)
        levels, table = np.zeros(MOST_SAMPLES**2, np.uint8), np.zeros(256, np.int32)
        self._workspace = (np.array(self.settings, np.float64), levels, table, self._points, *self._clusters)

    def pupils(self, picture: Picture, box: Box) -> tuple[Point, Point] | None:
        """The right and left eye in a square face box, or None when no two clusters make a pair."""
        count, right, left = find_eye_clusters(with_channels(picture), box[0], box[1], box[2], *self._workspace)
        if right < 0:
            if count == NO_COLOUR:
                require_colour(picture)
            return None
        centre = self._clusters.centres.item
        return (centre(right, 0), centre(right, 1)), (centre(left, 0), centre(left, 1))

    def draw(self, canvas: Picture, picture: Picture, box: Box) -> None:
        """Paint the region, and each cluster's points and ring in its own colour, on a BGR copy of the picture."""
        import cv2

        x, y, side, _ = box
        count, *eyes = find_eye_clusters(with_channels(picture), x, y, side, *self._workspace)
        if count <= 0:
            return
        corners = [(self.settings.left, self.settings.top), (self.settings.right, self.settings.bottom)]
        first, last = [(round(x + across * side), round(y + down * side)) for across, down in corners]
        cv2.rectangle(canvas, first, last, (200, 200, 200))
        points = self._points[:count]
        for index in np.unique(points[:, 2]):
            colour = [round(255 * value) for value in colorsys.hsv_to_rgb(index / self.settings.clusters, 1, 1)]
            columns, rows, _ = points[points[:, 2] == index].T
            canvas[rows, columns, :3] = colour
            centre = np.rint(self._clusters.centres[index]).astype(int).tolist()
            radius = round(self._clusters.sums[index, 2] ** 0.5) + 2
            cv2.circle(canvas, centre, radius, (255, 255, 255) if index in eyes else colour, lineType=cv2.LINE_AA)


def is_grey(picture: Picture) -> bool:
    """Also true of a grey picture that is stored in three channels."""
    if picture.ndim == 2:
        return True
    step = max(picture.shape[:2]) // 64 + 1
    samples = picture[::step, ::step, :3].astype(np.int16)
    return bool(abs(samples - samples[:, :, 1:2]).max() <= GREY_TOLERANCE)


def require_colour(picture: Picture) -> None:
    """A blank frame from a colour camera passes: it is grey only because it shows nothing."""
    if is_grey(picture) and (picture.ndim == 2 or np.ptp(picture[::4, ::4, :3]) > 16):
        raise InputError("CLUED needs colour, and this picture is grey: use a colour picture, or another --method")
