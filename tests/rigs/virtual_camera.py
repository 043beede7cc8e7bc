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


def fit():
    from picamera2.allocators import dmaallocator
    from picamera2.picamera2 import Picamera2

    # It has no sensor, and so no raw modes.
    Picamera2._get_raw_modes = lambda camera: [{"format": "SRGGB10", "size": (320, 240)}]
    del Picamera2.sensor_modes  # which edge-eyes must not read
    dmaallocator.libcamera = SimpleNamespace(FrameBuffer=PlanarBuffer)
    if os.path.isfile("/dev/dma_heap/linux,cma"):  # noqa: PTH113
        dmaallocator.DmaHeap = MemoryHeap
        dmaallocator.fcntl = SimpleNamespace(ioctl=lambda *arguments: 0)
