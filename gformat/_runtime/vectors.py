"""Rows of floats as LLVM vectors, so that a kernel's accumulator stays in registers.

A kernel is compiled for each width. For that the width must be part of an argument's type, so it goes as `lanes(n)`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model


def lanes(count: int) -> tuple[tuple[bool, ...], tuple[bool, ...]]:
    """A value whose Numba type holds the count, so that a kernel which takes it is compiled for that count.

    A tuple's length is part of its type. Numba inspects every item at each call, so there are two short tuples in place
    of a long one: the count is 16 times the length of the first, plus the length of the second.
    """
    return (True,) * (count // 16), (True,) * (count % 16)


class Vector(types.Type):
    def __init__(self, item: Any, count: int) -> None:
        self.item = item
        self.count = count
        self.room = 1 << (count - 1).bit_length()  # LLVM carries any other length through a loop as scalars
        super().__init__(f"Vector({item}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.item).get_value_type(), vector.room))


def _resized(builder: Any, value: Any, count: int) -> Any:
    """The first `count` lanes, with zeros for those that the value lacks."""
    chosen = [min(lane, value.type.count) for lane in range(count)]
    return builder.shuffle_vector(value, value.type(None), ir.VectorType(ir.IntType(32), count)(chosen))


@intrinsic
def splat(typing: Any, value: Any, width: Any) -> Any:
    """A vector of `lanes` copies of a float."""
    vector = Vector(value, 16 * len(width[0]) + len(width[1]))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(vector)
        index = ir.IntType(32)
        first = builder.insert_element(kind(ir.Undefined), args[0], index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(index, vector.room)(None))

    return vector(value, width), generate


@intrinsic
def load_like(typing: Any, address: Any, vector: Any) -> Any:
    """The vector at an address, of the same type as another."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(args[1].type.element, vector.count)
        return _resized(builder, builder.load(builder.inttoptr(args[0], kind.as_pointer()), align=1), vector.room)

    return vector(types.int64, vector), generate


@intrinsic
def store(typing: Any, address: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = _resized(builder, args[1], vector.count)
        builder.store(value, builder.inttoptr(args[0], value.type.as_pointer()), align=1)

    return types.void(types.int64, vector), generate


@intrinsic
def size_of(typing: Any, vector: Any) -> Any:
    """A vector's bytes, as a constant."""
    size = ir.IntType(64)(vector.count * vector.item.bitwidth // 8)
    return types.int64(vector), lambda context, builder, signature, args: size


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = args[0].type.element
        value = _resized(builder, args[0], vector.count)
        name = f"llvm.vector.reduce.fadd.v{vector.count}f{vector.item.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(item, [item, value.type]), name)
        return builder.call(function, [item(0), value], fastmath=("reassoc",))

    return vector.item(vector), generate


def _lanewise(operation: Callable[[Any, Any, Any], Any], name: str) -> Any:
    def define(typing: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda context, builder, signature, args: operation(builder, *args)

    define.__name__ = name
    return intrinsic(define)


def _extreme(comparison: str) -> Callable[[Any, Any, Any], Any]:
    """A NaN on either side wins, as in NumPy."""

    def choose(builder: Any, left: Any, right: Any) -> Any:
        right_is_beyond = builder.fcmp_ordered(comparison, right, left)
        right_is_nan = builder.fcmp_unordered("uno", right, right)
        return builder.select(builder.or_(right_is_beyond, right_is_nan), right, left)

    return choose


add = _lanewise(lambda builder, a, b: builder.fadd(a, b), "add")
subtract = _lanewise(lambda builder, a, b: builder.fsub(a, b), "subtract")
multiply = _lanewise(lambda builder, a, b: builder.fmul(a, b), "multiply")
divide = _lanewise(lambda builder, a, b: builder.fdiv(a, b), "divide")
minimum = _lanewise(_extreme("<"), "minimum")
maximum = _lanewise(_extreme(">"), "maximum")
