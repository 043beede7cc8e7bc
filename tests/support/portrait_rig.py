"""The demo portrait, moved by known amounts."""

import cv2
import numpy as np

from edge_eyes.sources.demo import demo_frame, demo_pupils

FRAME, PUPILS = demo_frame(0.0).copy(), np.array(demo_pupils(0.0))
EYE_DISTANCE = float(np.linalg.norm(PUPILS[0] - PUPILS[1]))
EMPTY = np.full_like(FRAME, 90)


def pupils(face):
    return np.array([face.right_eye[:2], face.left_eye[:2]])


def placed(x=160.0, y=100.0, zoom=1.0, degrees=0.0, size=(320, 240), onto=None):
    """The portrait with the point between its eyes at (x, y), and where its pupils then are."""
    between = PUPILS.mean(axis=0)
    matrix = cv2.getRotationMatrix2D(tuple(between), -degrees, zoom)
    matrix[:, 2] += np.subtract((x, y), between)
    source = cv2.GaussianBlur(FRAME, (0, 0), 0.4 / zoom) if zoom < 0.7 else FRAME
    if onto is None:
        frame = cv2.warpAffine(source, matrix, size, flags=cv2.INTER_CUBIC, borderValue=(90, 90, 90))
    else:
        frame = onto.copy()
        head = np.zeros(FRAME.shape[:2], np.uint8)
        cv2.circle(head, (int(between[0]), int(between[1]) + 10), int(1.9 * EYE_DISTANCE), 255, -1)
        mask = cv2.warpAffine(head, matrix, onto.shape[1::-1]) > 0
        frame[mask] = cv2.warpAffine(source, matrix, onto.shape[1::-1])[mask]
    return frame, PUPILS @ matrix[:, :2].T + matrix[:, 2]


def noisy(frame, random, sigma=4):
    return (frame + random.normal(0, sigma, (*frame.shape[:2], 1))).round().clip(0, 255).astype(np.uint8)


def error(face, truth):
    return np.linalg.norm(pupils(face) - truth, axis=1).max() / np.linalg.norm(truth[0] - truth[1])
