"""Compiles the functions that only kernels call, no further than to LLVM's text.

`numba.njit` would optimise each one and make machine code of it, only to do both again in every caller, and once more
for each constant among its arguments. That was a third of the time of a first batch.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from numba.core import compiler, cpu, registry
from numba.extending import intrinsic


def inlined(function: Callable[..., Any], is_forced: bool, fastmath: set[str] | bool = False) -> Any:
    def define(typing: Any, *kinds: Any) -> Any:
        compiled = _compile(function, kinds, is_forced, fastmath)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            context.add_linking_libs([compiled.library])
            return context.call_internal(builder, compiled.fndesc, signature, args)

        return compiled.signature, generate

    first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(function).parameters.values()
    vars(define)["__signature__"] = inspect.Signature([first, *parameters])
    define.__name__ = function.__name__
    return intrinsic(define)


def _compile(function: Callable[..., Any], kinds: tuple[Any, ...], is_forced: bool, fastmath: set[str] | bool) -> Any:
    target = registry.cpu_target
    flags = compiler.Flags()
    flags.nrt = flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.error_model = "numpy"
    flags.forceinline = is_forced
    flags.fastmath = cpu.FastMathOptions(fastmath)
    library = target.target_context.codegen().create_library(function.__qualname__)
    own = vars(library)
    own["_optimize_functions"] = lambda module: setattr(module, "data_layout", str(library.codegen.target_data))
    own["_optimize_final_module"] = lambda: None
    own["_finalize_final_module"] = lambda: own.update(_finalized=True)
    return compiler.compile_extra(
        target.typing_context, target.target_context, function, kinds, None, flags, {}, library
    )
