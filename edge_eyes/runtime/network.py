"""One int8 TFLite network on LiteRT, on one thread."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from edge_eyes.errors import ModelError
from edge_eyes.models.bundle import builtin_path

_first_network = threading.Lock()


class Network:
    """Write to `input`, call `invoke()`, read `output`. It belongs to one thread.

    Both arrays are the interpreter's own memory. A real value is (stored - zero point) * scale.
    """

    def __init__(self, content: bytes, input_shape: tuple[int, ...] | None = None) -> None:
        try:
            interpreter = Interpreter(model_content=content, num_threads=1)
            (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
            if input_shape is not None:
                interpreter.resize_tensor_input(source["index"], input_shape)
            with _without_greeting():
                interpreter.allocate_tensors()
            interpreter.invoke()  # XNNPACK settles its buffers on the first call
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"LiteRT cannot load the network: {' '.join(str(error).split())}") from error
        self.input_scale, self.input_zero_point = map(float, source["quantization"])
        self.output_scale, self.output_zero_point = map(float, result["quantization"])
        if source["dtype"] != np.int8 or result["dtype"] != np.int8 or not self.input_scale > 0:
            raise ModelError("the network is not full-integer int8")
        self.input = _lasting_view(interpreter, source["index"])
        self.output = _lasting_view(interpreter, result["index"])
        self.invoke = interpreter.invoke
        self._interpreter = interpreter

    @property
    def is_delegated(self) -> bool:
        return any(operation["op_name"] == "DELEGATE" for operation in self._interpreter._get_ops_details())


def xnnpack_active() -> bool:
    return Network((builtin_path("cascade") / "face.tflite").read_bytes()).is_delegated


def _lasting_view(interpreter: Interpreter, index: int) -> NDArray[np.int8]:
    # LiteRT refuses to run while one of its own views lives, in case tensors move. Ours are never resized.
    tensor = interpreter.tensor(index)()
    memory: Any = (ctypes.c_int8 * tensor.size).from_address(tensor.ctypes.data)
    memory.owner = interpreter
    return np.frombuffer(memory, np.int8).reshape(tensor.shape)


@contextlib.contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT announces XNNPACK on stderr once in a process, and has no setting against it."""
    with contextlib.ExitStack() as stack:
        if _first_network.acquire(blocking=False):
            with contextlib.suppress(OSError):  # there may be no stderr
                stderr = os.dup(2)
                stack.callback(os.close, stderr)
                stack.callback(os.dup2, stderr, 2)
                os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield
