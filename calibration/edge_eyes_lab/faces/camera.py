"""What a cheap camera makes of a picture: optics, motion, exposure, sensor noise and compression."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes.picture import Picture

# Drawing fresh noise would take longer than all the rest.
_NOISE = np.random.default_rng(0).standard_normal(2**21, np.float32)


def photograph(picture: Picture, face_size: float, random: Generator, sharpens: bool = True) -> Picture:
    picture = _through_optics(picture, face_size, sharpens, random)
    middle = cv2.mean(picture[len(picture) // 3 : -len(picture) // 3])[0] + 1
    exposure, haze = random.random(), 0.0
    if exposure < 0.09:  # a few grey levels are all that is left
        gain = np.exp(random.uniform(np.log(4.5), np.log(30))) / middle
    elif exposure < 0.17:  # an infrared lamp, or a window's glare in the lens
        gain, haze = random.uniform(12, 60) / middle, random.uniform(20, 110)
    elif exposure < 0.21:  # burnt out
        gain = random.uniform(190, 290) / middle
    else:
        gain = min(np.exp(random.normal(0.05, 0.2) if exposure < 0.8 else random.uniform(-1.2, 0.8)), 215 / middle)
        haze = random.uniform(0, 100) * (random.random() < 0.1)
    levels = np.arange(256, dtype=np.float32)
    tones = haze + (1 - haze / 255) * gain * middle * (levels / middle) ** np.exp(random.normal(0, 0.25))
    exposed = cv2.LUT(picture, tones.astype(np.float32))
    if random.random() < (0.7 if exposure < 0.09 else 0.55):
        # A large face can be made out under more noise than a small one.
        most = (0.3 + face_size / 120 if exposure < 0.09 else 0.3) * float(cv2.meanStdDev(exposed)[1][0, 0])
        sigma = min(random.uniform(0.5, 3) ** 2, most)
        start = int(random.integers(len(_NOISE) - exposed.size))
        exposed = cv2.scaleAdd(_NOISE[start : start + exposed.size].reshape(exposed.shape), sigma, exposed)
    picture = np.asarray(cv2.convertScaleAbs(np.maximum(exposed, 0)), np.uint8)
    if random.random() < 0.3 and exposure >= 0.09:
        quality = int(random.integers(30 if exposure > 0.17 else 70, 92))
        encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)
    return picture


def _through_optics(picture: Picture, face_size: float, sharpens: bool, random: Generator) -> Picture:
    optics = random.random()
    if optics < (0.15 if sharpens else 0.45):
        return np.asarray(cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 0.7 + face_size / 60)), np.uint8)
    if optics > 0.91:
        streak = np.zeros((11, 11), np.float32)
        x, y = np.rint(np.clip(random.normal(0, face_size * 0.045, 2), -5, 5)).astype(int).tolist()
        cv2.line(streak, (5 - x, 5 - y), (5 + x, 5 + y), (1.0,))
        return np.asarray(cv2.filter2D(picture, -1, (streak + streak[::-1, ::-1]) / (2 * streak.sum())), np.uint8)
    if optics < (0.48 if sharpens else 0.55):  # many cameras are sharper than enlarged web photographs
        amount, blurred = random.uniform(0.3, 1.8), cv2.GaussianBlur(picture, (5, 5), 1.1)
        return np.asarray(cv2.addWeighted(picture, 1 + amount, blurred, -amount, 0), np.uint8)
    return picture
