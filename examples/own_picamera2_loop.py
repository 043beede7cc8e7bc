"""Track the frames of a picamera2 loop of your own, and keep marked-up photos of some events.

python own_picamera2_loop.py [FRAMES]
"""

import itertools
import sys

import cv2
from picamera2 import Picamera2

import edge_eyes

WORTH_A_PHOTO = {"face_found", "yawn", "eyes_shut"}


def main(frames: int | None) -> None:
    tracker = edge_eyes.Tracker()
    with Picamera2() as camera:
        # RGB888 lies in memory as blue, green, red, which is what the tracker and OpenCV expect.
        camera.configure(camera.create_video_configuration({"size": (640, 480), "format": "RGB888"}))
        camera.start()
        for number in itertools.islice(itertools.count(), frames):
            with camera.captured_request() as request:
                picture = request.make_array("main")
                seconds = request.get_metadata()["SensorTimestamp"] / 1e9  # it is in nanoseconds
            faces = tracker.update(picture, seconds)
            for event in tracker.events:
                print(f"frame {number}: {event.kind}")
                if event.kind in WORTH_A_PHOTO:
                    cv2.imwrite(f"{event.kind}-{number}.jpg", edge_eyes.draw(picture, faces))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else None)
