"""Counts the multiply-adds that networks run, which unlike their time is the same on every machine."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from edge_eyes.runtime import network


class Count:
    total = 0


@contextlib.contextmanager
def counting_multiply_adds() -> Iterator[Count]:
    """Networks that this thread loads inside the block add each of their runs to the count's `total`.

    So make the `Tracker` inside it, and use it there. `locate` keeps its networks, and is not counted reliably.
    """
    count = Count()

    def counted(invoke: Callable[[], None], content: bytes, shape: tuple[int, ...] | None) -> Callable[[], None]:
        cost = multiply_adds(content, shape)

        def run() -> None:
            count.total += cost
            invoke()

        return run

    token = network.observer.set(counted)
    try:
        yield count
    finally:
        network.observer.reset(token)


@functools.lru_cache(maxsize=256)
def multiply_adds(content: bytes, input_shape: tuple[int, ...] | None = None) -> int:
    """Of one run of a TFLite file's convolutions and dense layers, with its input resized if a shape is given."""
    # A delegate would keep the shapes of inner tensors to itself.
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=plain)
    if input_shape is not None:
        interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], input_shape)
    interpreter.allocate_tensors()
    shapes = {tensor["index"]: tensor["shape"].tolist() for tensor in interpreter.get_tensor_details()}
    total = 0
    for operation in interpreter._get_ops_details():
        if operation["op_name"] in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
            weights, result = shapes[operation["inputs"][1]], shapes[operation["outputs"][0]]
            total += math.prod(result[:-1]) * math.prod(weights)
    return total
