"""Calls of the C library that kernels make, so that thousands of reads need the GIL only once. Unix only."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


@intrinsic
def system_call(typing: Any, number: Any, first: Any, second: Any, third: Any, fourth: Any, fifth: Any) -> Any:
    """Linux's `syscall`, with five arguments. A call that takes fewer ignores the rest. It gives -1 on failure."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_I64, [_I64], var_arg=True)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "syscall"), args)

    return types.int64(*[types.int64] * 6), generate


@intrinsic
def positioned_read(typing: Any, descriptor: Any, address: Any, size: Any, offset: Any) -> Any:
    """`pread`. It gives the number of bytes read, or -1."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_I64, [_I32, _I64, _I64, _I64])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "pread"), args)

    return types.int64(types.int32, types.int64, types.int64, types.int64), generate
