"""`gformat.ops` aggregation on CPU tensors, with first derivatives.

Each function takes its tensors, and then one record of everything else. So `backward` returns one None at the end.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, ParamSpec

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat.errors import UsageError
from gformat.ops._adjacency import Adjacency, Edges, as_adjacency
from gformat.ops._jobs import Features, Scaling
from gformat.ops._sddmm import Operation, combine, pair_up
from gformat.ops._softmax import destination_sums, softmax
from gformat.ops._spmm import REDUCTIONS, Norm, Reduction, aggregate, extreme_gradients, source_features

_Arguments = ParamSpec("_Arguments")
_Gradients = tuple[torch.Tensor | None, ...]


def _not_traced(function: Callable[_Arguments, torch.Tensor]) -> Callable[_Arguments, torch.Tensor]:
    """Has `torch.compile` call it as it is. As a decorator, `torch.compiler.disable` would take seconds to import."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> torch.Tensor:
        if torch.compiler.is_compiling():
            return torch.compiler.disable(function)(*arguments, **keywords)
        return function(*arguments, **keywords)

    return call


@_not_traced
def spmm(
    graph: Edges,
    x: torch.Tensor | ArrayLike,
    reduce: Reduction = "sum",
    *,
    weights: torch.Tensor | ArrayLike | bool | None = None,
    norm: Norm | None = None,
    threads: int | None = None,
) -> torch.Tensor:
    """`gformat.ops.spmm`, with gradients for `x` and `weights`. Among equal extremes, the first edge takes them.

    >>> import torch
    >>> from gformat.ops import Subgraph
    >>> from gformat.torch import spmm
    >>> x = torch.tensor([1.0, 5.0], requires_grad=True)
    >>> spmm(Subgraph.from_coo([0, 1], [2, 2]), x, "mean").sum().backward()
    >>> x.grad.tolist()
    [0.5, 0.5]
    """
    _check_device(x, weights)
    return _Spmm.apply(x, weights, _Call(as_adjacency(graph), threads, one_of("reduce", reduce, REDUCTIONS), norm))


@_not_traced
def sddmm(
    graph: Edges, x: torch.Tensor, y: torch.Tensor, op: Operation = "dot", *, threads: int | None = None
) -> torch.Tensor:
    """`gformat.ops.sddmm`, with gradients for `x` and `y`."""
    _check_device(x, y)
    return _Sddmm.apply(_as_tensor(x), _as_tensor(y), _Call(as_adjacency(graph), threads, op))


@_not_traced
def edge_softmax(graph: Edges, scores: torch.Tensor, *, threads: int | None = None) -> torch.Tensor:
    """`gformat.ops.edge_softmax`, with gradients."""
    _check_device(scores)
    return _EdgeSoftmax.apply(scores, _Call(as_adjacency(graph), threads))


class _Call(NamedTuple):
    """The arguments that have no gradient."""

    adjacency: Adjacency
    threads: int | None
    operation: str = ""
    norm: str | None = None


def _check_device(*values: object) -> None:
    if any(isinstance(value, torch.Tensor) and value.device.type != "cpu" for value in values):
        raise UsageError("aggregation runs on the CPU, where the graph is mapped; move the tensors there")


def _as_tensor(values: object) -> torch.Tensor:
    if isinstance(values, torch.Tensor):
        return values
    return torch.tensor(as_array(values))


def _if_tensor(values: object) -> torch.Tensor | None:
    """What `save_for_backward` accepts."""
    if isinstance(values, torch.Tensor):
        return values
    return None


def _as_features(tensor: torch.Tensor) -> Features:
    return Features(tensor, "a gradient", 0, exact=False)


def _gradient_of(tensor: torch.Tensor, values: Array) -> torch.Tensor:
    """Features may have rows beyond the largest source, and those get zeros."""
    gradient = torch.from_numpy(values).to(tensor.dtype).reshape(len(values), *tensor.shape[1:])
    if len(gradient) == len(tensor):
        return gradient
    return torch.cat([gradient, torch.zeros_like(tensor[len(gradient) :])])


class _Spmm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: ArrayLike, weights: ArrayLike | bool | None, call: _Call) -> torch.Tensor:
        ctx.call = call
        ctx.features = source_features(call.adjacency, x)
        ctx.scaling = Scaling.of(call.adjacency, weights, call.norm, ctx.features.row_shape)
        result = aggregate(call.adjacency, ctx.features, call.operation, ctx.scaling, threads=call.threads)
        out = torch.from_numpy(result)
        extremes = out if call.operation in ("min", "max") else None
        ctx.save_for_backward(_if_tensor(x), _if_tensor(weights), extremes)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> _Gradients:
        x, weights, extremes = ctx.saved_tensors
        wants_x, wants_weights, _ = ctx.needs_input_grad
        call: _Call = ctx.call
        scaling: Scaling = ctx.scaling
        if extremes is not None:
            inputs = as_array(ctx.features.values)
            of_x, of_weights = extreme_gradients(call.adjacency, inputs, as_array(extremes), as_array(grad), scaling)
        else:
            if call.operation == "mean":
                scaling = scaling.divided_by(call.adjacency.degrees("dst"))
            incoming = _as_features(grad)
            if wants_x:
                of_x = aggregate(call.adjacency, incoming, "sum", scaling, backward=True, threads=call.threads)
            if wants_weights:
                norms = replace(scaling, weights=None)
                heads = tuple(weights.shape[1:])
                of_weights = combine(call.adjacency, ctx.features.held(), incoming, "dot", norms, heads, call.threads)
        grad_x = _gradient_of(x, of_x) if wants_x else None
        grad_weights = _gradient_of(weights, of_weights) if wants_weights else None
        return grad_x, grad_weights, None


class _Sddmm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, y: torch.Tensor, call: _Call) -> torch.Tensor:
        ctx.call = call
        ctx.save_for_backward(x, y)
        return torch.from_numpy(pair_up(call.adjacency, x, y, call.operation, call.threads))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> _Gradients:
        if ctx.call.operation == "dot":
            return _dot_gradients(ctx, grad)
        return _elementwise_gradients(ctx, grad)


def _dot_gradients(ctx: Any, grad: torch.Tensor) -> _Gradients:
    """Each endpoint's gradient sums the other endpoint's features, with the edges' gradients as weights."""
    x, y = ctx.saved_tensors
    wants_x, wants_y, _ = ctx.needs_input_grad
    call: _Call = ctx.call
    per_head = as_array(grad).reshape(len(grad), math.prod(grad.shape[1:]))
    scaling = Scaling(weights=call.adjacency.sorted(per_head))
    grad_x = None
    grad_y = None
    if wants_x:
        sums = aggregate(call.adjacency, _as_features(y), "sum", scaling, backward=True, threads=call.threads)
        grad_x = _gradient_of(x, sums)
    if wants_y:
        sums = aggregate(call.adjacency, _as_features(x), "sum", scaling, threads=call.threads)
        grad_y = _gradient_of(y, sums)
    return grad_x, grad_y, None


def _elementwise_gradients(ctx: Any, grad: torch.Tensor) -> _Gradients:
    x, y = ctx.saved_tensors
    wants_x, wants_y, _ = ctx.needs_input_grad
    call: _Call = ctx.call
    src, dst = (torch.from_numpy(np.array(nodes, np.int64)) for nodes in call.adjacency.to_coo())
    grad_x = None
    grad_y = None
    if wants_x:
        messages = grad
        if call.operation == "mul":
            messages = grad * y[dst]
        grad_x = torch.zeros_like(x).index_add_(0, src, messages)
    if wants_y:
        messages = grad
        if call.operation == "mul":
            messages = grad * x[src]
        grad_y = torch.zeros_like(y).index_add_(0, dst, messages)
        if call.operation == "sub":
            grad_y.neg_()
    return grad_x, grad_y, None


class _EdgeSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: torch.Tensor, call: _Call) -> torch.Tensor:
        out = torch.from_numpy(softmax(call.adjacency, scores, call.threads))
        ctx.call = call
        ctx.save_for_backward(out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> _Gradients:
        (out,) = ctx.saved_tensors
        sums = destination_sums(ctx.call.adjacency, out * grad, ctx.call.threads)
        return out * (grad - torch.from_numpy(sums)), None
