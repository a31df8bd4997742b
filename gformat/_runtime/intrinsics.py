"""Machine operations that Numba lacks. They work inside kernels only, and check no bounds."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


@intrinsic
def address_of(typing: Any, array: Any) -> Any:
    """The address of an array's first item, as an int64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, _I64)

    return types.int64(array), generate


@intrinsic
def load(typing: Any, address: Any, dtype: Any) -> Any:
    """The value of a type such as `np.uint64` at an address, which need not be aligned."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], context.get_data_type(dtype.dtype).as_pointer())
        return builder.load(pointer, align=1)

    return dtype.dtype(types.int64, dtype), generate


@intrinsic
def load_item(typing: Any, address: Any, dtype: Any, index: Any) -> Any:
    """Item `index` of the array at an address. LLVM can vectorise a loop over these, and not one over `load`."""
    item = dtype.instance_type

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.inttoptr(args[0], context.get_data_type(item).as_pointer())
        return builder.load(builder.gep(first, [args[2]], inbounds=True), align=1)

    return item(types.int64, dtype, types.int64), generate


@intrinsic
def store(typing: Any, address: Any, value: Any) -> Any:
    """Writes a number at an address, which need not be aligned."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[1], builder.inttoptr(args[0], args[1].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(types.int64, value), generate


@intrinsic
def copy_bytes(typing: Any, target: Any, source: Any, size: Any) -> Any:
    """memcpy between two addresses."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = [builder.inttoptr(address, _I8.as_pointer()) for address in args[:2]]
        cgutils.raw_memcpy(builder, *pointers, args[2], 1)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic
def stream_line(typing: Any, target: Any, source: Any) -> Any:
    """Copies 64 bytes to an aligned address past the processor's cache. Call `fence` after the last of these."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, source = (builder.inttoptr(address, ir.VectorType(_I32, 16).as_pointer()) for address in args)
        written = builder.store(builder.load(source, align=1), target, align=64)
        written.set_metadata("nontemporal", builder.module.add_metadata([_I32(1)]))
        return context.get_dummy_value()

    return types.void(types.int64, types.int64), generate


@intrinsic
def fence(typing: Any) -> Any:
    """Makes all earlier writes visible to other threads."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.fence("seq_cst")
        return context.get_dummy_value()

    return types.void(), generate


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Asks for the cache line at an address. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _I8.as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, _I32, _I32, _I32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(args[0], pointer), _I32(0), _I32(3), _I32(1)])
        return context.get_dummy_value()

    return types.void(types.int64), generate


@intrinsic
def either(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """`chosen if condition else other` for int64s, where the condition has no pattern: LLVM must not make a branch."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.select(*args)
        value.set_metadata("unpredictable", builder.module.add_metadata([]))
        return value

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def equal_lanes(typing: Any, address: Any, value: Any) -> Any:
    """A bit for each of the 16 uint32s at an address, set where it equals the value."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), 16)
        first = builder.insert_element(kind(ir.Undefined), args[1], ir.IntType(32)(0))
        words = builder.load(builder.inttoptr(args[0], kind.as_pointer()), align=1)
        equal = builder.icmp_unsigned("==", words, builder.shuffle_vector(first, first, kind(None)))
        return builder.zext(builder.bitcast(equal, ir.IntType(16)), ir.IntType(64))

    return types.int64(types.int64, types.uint32), generate


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    """The number of zero bits below the lowest one of a uint64; 64 for 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@intrinsic
def multiply_high(typing: Any, left: Any, right: Any) -> Any:
    """The upper 64 bits of the product of two uint64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.lshr(product, wide(64)), _I64)

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def reinterpret(typing: Any, value: Any, dtype: Any) -> Any:
    """The same bits as another type of the same size."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(dtype.dtype))

    return dtype.dtype(value, dtype), generate
