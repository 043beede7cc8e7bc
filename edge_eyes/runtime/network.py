"""One int8 TFLite network on LiteRT, on one thread."""

import contextlib
import ctypes
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from edge_eyes.errors import ModelError
from edge_eyes.files import muted_stderr
from edge_eyes.models.bundle import builtin_path

Invoke = Callable[[], None]
# Wraps the `invoke` of each network that is loaded while it is set. It is given the network's file and input shape.
observer: ContextVar[Callable[[Invoke, bytes, tuple[int, ...] | None], Invoke] | None] = ContextVar(
    "observer", default=None
)

_first_network = threading.Lock()


class Tensor(NamedTuple):
    values: NDArray[np.int8]  # the interpreter's own memory
    scale: float  # a real value is (stored - zero_point) * scale
    zero_point: float


class Network:
    """Write to `inputs`, call `invoke()`, read `output`. It belongs to one thread.

    `input_shape` resizes a network with one input. Raises ModelError for a file that is not such a network.
    """

    def __init__(self, content: bytes, input_shape: tuple[int, ...] | None = None) -> None:
        try:
            interpreter = Interpreter(model_content=content, num_threads=1)
            sources, (result,) = interpreter.get_input_details(), interpreter.get_output_details()
            if input_shape is not None:
                (source,) = sources
                interpreter.resize_tensor_input(source["index"], input_shape)
            # LiteRT announces XNNPACK on stderr once in a process, and has no setting against it.
            with muted_stderr() if _first_network.acquire(blocking=False) else contextlib.nullcontext():
                interpreter.allocate_tensors()
            interpreter.invoke()  # XNNPACK settles its buffers on the first call
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"LiteRT cannot load the network: {' '.join(str(error).split())}") from error
        self.inputs, self.output = [_tensor(interpreter, source) for source in sources], _tensor(interpreter, result)
        # The public method only adds a check for live views of tensors, which ours are not.
        self.invoke: Invoke = interpreter._interpreter.Invoke
        if observe := observer.get():
            self.invoke = observe(self.invoke, content, input_shape)
        self._interpreter = interpreter

    @property
    def is_delegated(self) -> bool:
        return any(operation["op_name"] == "DELEGATE" for operation in self._interpreter._get_ops_details())


def xnnpack_active() -> bool:
    return Network((builtin_path("cascade") / "face.tflite").read_bytes()).is_delegated


def _tensor(interpreter: Interpreter, details: dict[str, Any]) -> Tensor:
    scale, zero_point = map(float, details["quantization"])
    if details["dtype"] != np.int8 or not 0 < scale < 1e6:
        raise ModelError("the network is not full-integer int8")
    # LiteRT refuses to run while one of its own views lives, in case tensors move. Ours are never resized.
    view = interpreter.tensor(details["index"])()
    memory: Any = (ctypes.c_int8 * view.size).from_address(view.ctypes.data)
    memory.owner = interpreter
    return Tensor(np.frombuffer(memory, np.int8).reshape(view.shape), scale, zero_point)
