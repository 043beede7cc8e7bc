"""Fits the real picamera2 to libcamera's virtual camera. It imports this first, and calls `fit` last."""

import os
import sys
from types import ModuleType, SimpleNamespace

import libcamera


class Absent(ModuleType):
    """Has every name. unittest.mock would do, but would add to the memory that the rig measures."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self


# Only a screen and DNG files need these.
sys.modules.update({name: Absent(name) for name in ["pykms", "pidng", "pidng.camdefs", "pidng.core"]})


class MemoryHeap:
    """Stands in for the kernel's DMA heap, in a chroot."""

    def alloc(self, name, size):
        memory = os.memfd_create(name)
        os.ftruncate(memory, size)
        return SimpleNamespace(get=lambda: memory, isValid=lambda: True)

    def close(self):
        pass


class PlanarBuffer:
    """The virtual camera writes Y, U and V to a plane each, where a Pi's takes them as one."""

    Plane = libcamera.FrameBuffer.Plane

    def __new__(cls, planes):
        sixth = planes[0].length // 6
        parts = [planes[0], cls.Plane(), cls.Plane()]  # picamera2 knows the buffer by the first one's descriptor
        for part, (offset, length) in zip(parts, [(0, 4), (4, 1), (5, 1)], strict=True):
            if offset:
                part.fd = planes[0].fd
            part.offset, part.length = offset * sixth, length * sixth
        return libcamera.FrameBuffer(parts)


def give_colour_as_grey(picamera, request):
    """The virtual camera has no RGB. Asked for it, it runs in YUV, and `make_array` repeats Y three times."""
    create, make_array = picamera.create_video_configuration, request.make_array

    def create_in_yuv(camera, main=None, **settings):
        camera.wants_colour = (main or {}).get("format") == "RGB888"
        return create(camera, main | {"format": "YUV420"} if camera.wants_colour else main or {}, **settings)

    def make_three_channels(self, name):
        array = make_array(self, name)
        return array[: len(array) * 2 // 3, :, None].repeat(3, axis=2) if self.picam2.wants_colour else array

    picamera.create_video_configuration, request.make_array = create_in_yuv, make_three_channels


def fit():
    from picamera2.allocators import dmaallocator
    from picamera2.picamera2 import Picamera2
    from picamera2.request import CompletedRequest

    # It has no sensor, and so no raw modes.
    Picamera2._get_raw_modes = lambda camera: [{"format": "SRGGB10", "size": (320, 240)}]
    del Picamera2.sensor_modes  # which edge-eyes must not read
    give_colour_as_grey(Picamera2, CompletedRequest)
    dmaallocator.libcamera = SimpleNamespace(FrameBuffer=PlanarBuffer)
    if os.path.isfile("/dev/dma_heap/linux,cma"):  # noqa: PTH113
        dmaallocator.DmaHeap = MemoryHeap
        dmaallocator.fcntl = SimpleNamespace(ioctl=lambda *arguments: 0)
