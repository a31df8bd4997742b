"""`gformat.ops` aggregation on CPU tensors, with first derivatives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from gformat._arguments import one_of
from gformat._arrays import Array, as_array
from gformat.errors import UsageError
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency
from gformat.ops._jobs import Features, Scaling
from gformat.ops._sddmm import combine, pair_up
from gformat.ops._softmax import SOFTMAX, by_destination
from gformat.ops._spmm import REDUCTIONS, aggregate, extreme_gradients


def spmm(
    graph: Any, x: Any, reduce: str = "sum", *, weights: Any = None, norm: str | None = None, threads: int | None = None
) -> torch.Tensor:
    """`gformat.ops.spmm`, with gradients for `x` and `weights`. Among equal extremes, the first edge takes them."""
    _check_device(x, weights)
    return _Spmm.apply(x, weights, Adjacency(graph), one_of("reduce", reduce, REDUCTIONS), norm, threads)


def sddmm(graph: Any, x: torch.Tensor, y: torch.Tensor, op: str = "dot", *, threads: int | None = None) -> torch.Tensor:
    """`gformat.ops.sddmm`, with gradients for `x` and `y`."""
    _check_device(x, y)
    x, y = (each if isinstance(each, torch.Tensor) else torch.tensor(as_array(each)) for each in (x, y))
    return _Sddmm.apply(x, y, Adjacency(graph), op, threads)


def edge_softmax(graph: Any, scores: torch.Tensor, *, threads: int | None = None) -> torch.Tensor:
    """`gformat.ops.edge_softmax`, with gradients."""
    _check_device(scores)
    return _EdgeSoftmax.apply(scores, Adjacency(graph), threads)


def _check_device(*values: Any) -> None:
    if any(isinstance(value, torch.Tensor) and value.device.type != "cpu" for value in values):
        raise UsageError("aggregation runs on the CPU, where the graph is mapped; move the tensors there")


def _rows(values: Any) -> Features:
    return Features(values, "a gradient", 0, exact=False)


def _like(gradient: Array, tensor: torch.Tensor) -> torch.Tensor:
    """Features may have rows beyond the largest source, and those get zeros."""
    result = torch.from_numpy(gradient).to(tensor.dtype).reshape(len(gradient), *tensor.shape[1:])
    return result if len(result) == len(tensor) else torch.cat([result, torch.zeros_like(tensor[len(result) :])])


class _Spmm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Any, weights: Any, adjacency: Adjacency, reduce: str, norm: str | None, threads: int | None
    ) -> torch.Tensor:
        features = Features(x, "x", adjacency.num_src, adjacency.exact_src, split=adjacency.rows_are_dst)
        scaling = Scaling.of(adjacency, weights, norm, features.row_shape)
        out = torch.from_numpy(aggregate(adjacency, features, reduce, scaling, False, None, threads))
        given = (x, weights, out if reduce in ("min", "max") else None)
        ctx.save_for_backward(*(value if isinstance(value, torch.Tensor) else None for value in given))
        ctx.call = adjacency, features, scaling, reduce, threads
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (x, weights, out), (adjacency, features, scaling, reduce, threads) = ctx.saved_tensors, ctx.call
        (for_x, for_weights), grad_x, grad_weights = ctx.needs_input_grad[:2], None, None
        if out is not None:
            arrays = as_array(features.values), as_array(out), as_array(grad)
            grad_x, grad_weights = extreme_gradients(adjacency, *arrays, scaling)
        else:
            scaling = scaling.over(adjacency.degrees("dst")) if reduce == "mean" else scaling
            if for_x:
                grad_x = aggregate(adjacency, _rows(grad), "sum", scaling, True, None, threads)
            if for_weights:
                factors, shape = Scaling(False, scaling.src, scaling.dst), tuple(weights.shape[1:])
                grad_weights = combine(adjacency, features, _rows(grad), "dot", factors, shape, threads)
        pairs = ((for_x, grad_x, x), (for_weights, grad_weights, weights))
        return *(_like(g, like) if wanted and g is not None else None for wanted, g, like in pairs), *[None] * 4


class _Sddmm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: torch.Tensor, y: torch.Tensor, adjacency: Adjacency, op: str, threads: int | None
    ) -> torch.Tensor:
        ctx.save_for_backward(x, y)
        ctx.call = adjacency, op, threads
        return torch.from_numpy(pair_up(adjacency, x, y, op, threads))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        given, (adjacency, op, threads) = ctx.saved_tensors, ctx.call
        wanted = [side for side in (0, 1) if ctx.needs_input_grad[side]]
        grads: list[torch.Tensor | None] = [None] * 5
        if op == "dot":
            scaling = Scaling(adjacency.sorted(as_array(grad).reshape(len(grad), math.prod(grad.shape[1:]))))
            for side in wanted:
                sums = aggregate(adjacency, _rows(given[1 - side]), "sum", scaling, side == 0, None, threads)
                grads[side] = _like(sums, given[side])
            return tuple(grads)
        ends = [torch.from_numpy(np.array(end, np.int64)) for end in adjacency.to_coo()]
        for side in wanted:
            messages = grad * given[1 - side][ends[1 - side]] if op == "mul" else grad
            sign = -1 if op == "sub" and side else 1
            grads[side] = torch.zeros_like(given[side]).index_add_(0, ends[side], messages, alpha=sign)
        return tuple(grads)


class _EdgeSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: torch.Tensor, adjacency: Adjacency, threads: int | None) -> torch.Tensor:
        out = torch.from_numpy(by_destination(adjacency, scores, SOFTMAX, threads))
        ctx.save_for_backward(out)
        ctx.call = adjacency, threads
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (out,), (adjacency, threads) = ctx.saved_tensors, ctx.call
        sums = by_destination(adjacency, out * grad, (kernels.TOTAL, kernels.SPREAD), threads)
        return out * (grad - torch.from_numpy(sums)), None, None
