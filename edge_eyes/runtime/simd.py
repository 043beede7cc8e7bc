"""Arithmetic on eight values at once, for kernels whose rows are too short for LLVM's own loop vectoriser.

This runs while a kernel compiles: each operation adds an instruction to it. LLVM maps them to AVX or NEON.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

LANES = 8
FLOAT, BYTE, WORD, LONG = ir.FloatType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _operator(for_floats: str, for_integers: str) -> Callable[["Lanes", Any], "Lanes"]:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        instruction = getattr(self.builder, for_floats if self.kind == FLOAT else for_integers)
        return Lanes(self.builder, instruction(self.vector, self._like(other)))

    return apply


class Lanes:
    """The other operand may be Lanes, a Python number, or a single LLVM value of the same kind."""

    def __init__(self, builder: Any, vector: Any) -> None:
        self.builder, self.vector, self.kind = builder, vector, vector.type.element

    @staticmethod
    def of(builder: Any, values: list[Any]) -> "Lanes":
        vector = ir.VectorType(values[0].type, LANES)(ir.Undefined)
        for lane, value in enumerate(values):
            vector = builder.insert_element(vector, value, WORD(lane))
        return Lanes(builder, vector)

    @staticmethod
    def load(builder: Any, address: Any) -> "Lanes":
        return Lanes(builder, builder.load(builder.bitcast(address, ir.VectorType(FLOAT, LANES).as_pointer()), align=4))

    def store(self, address: Any) -> None:
        self.builder.store(self.vector, self.builder.bitcast(address, self.vector.type.as_pointer()), align=4)

    def each(self) -> list[Any]:
        return [self.builder.extract_element(self.vector, WORD(lane)) for lane in range(LANES)]

    __add__, __sub__, __mul__ = _operator("fadd", "add"), _operator("fsub", "sub"), _operator("fmul", "mul")
    __and__, __rshift__ = _operator("", "and_"), _operator("", "lshr")

    def clip(self, low: Any, high: Any) -> "Lanes":
        """Of floats. NaN becomes `low`."""
        builder, low, high = self.builder, self._like(low), self._like(high)
        raised = builder.select(builder.fcmp_ordered(">", self.vector, low), self.vector, low)
        return Lanes(builder, builder.select(builder.fcmp_ordered("<", raised, high), raised, high))

    def to(self, kind: Any) -> "Lanes":
        """Floats are cut towards zero, and integers must not be negative."""
        builder = self.builder
        convert = builder.sitofp if kind == FLOAT else builder.fptosi if self.kind == FLOAT else builder.zext
        return Lanes(builder, convert(self.vector, ir.VectorType(kind, LANES)))

    def _like(self, other: Any) -> Any:
        if isinstance(other, Lanes):
            return other.vector
        return Lanes.of(self.builder, [self.kind(other) if isinstance(other, int | float) else other] * LANES).vector
