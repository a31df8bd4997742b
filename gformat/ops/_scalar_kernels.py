"""The kernels that take one number at a time: edge softmax, and the gradients of minima and maxima.

`offset` is the node of the job's row 0. They return what `_job_kernels` describes.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel
from gformat.ops._job_kernels import (
    BAD_INDEX,
    BAD_INDPTR,
    OK,
    Job,
    edges_of,
    is_outside,
    neighbor_at,
    norm_of,
    scale_of,
)

# The modes of `per_destination`
TOP = 0  # finds each destination's largest value
EXP = 1  # replaces a value with exp(value - top), and sums those
NORMALIZE = 2  # divides a value by its destination's sum
TOTAL = 3  # sums the values
SPREAD = 4  # replaces a value with its destination's sum


@kernel
def per_destination(job: Job, rows_are_dst: bool, offset: int, values: Array, tops: Array, sums: Array) -> int:
    """A pass of edge softmax or of its gradient, between a value per edge and head and one per destination and head."""
    for row in range(job.first_row, job.stop_row):
        start, stop = edges_of(job, row)
        if stop < 0:
            return BAD_INDPTR
        for edge in range(start, stop):
            neighbor = neighbor_at(job, edge)
            if is_outside(job, neighbor):
                return BAD_INDEX
            dst = row + offset if rows_are_dst else neighbor
            for head in range(values.shape[1]):
                value = values[edge, head]
                if job.mode == TOP:
                    tops[dst, head] = max(tops[dst, head], value)
                elif job.mode == EXP:
                    if value == -math.inf:  # a masked edge; the top may be -inf too, and the difference NaN
                        values[edge, head] = 0.0
                    else:
                        values[edge, head] = math.exp(value - tops[dst, head])
                    sums[dst, head] += values[edge, head]
                elif job.mode == NORMALIZE:
                    if sums[dst, head] != 0:  # otherwise all of the destination's values are 0, and stay so
                        values[edge, head] = value / sums[dst, head]
                elif job.mode == TOTAL:
                    sums[dst, head] += value
                else:
                    values[edge, head] = sums[dst, head]
    return OK


class Extremes(NamedTuple):
    """One head's input and output of a "min" or "max", and their gradients."""

    x: Array
    out: Array
    grad_out: Array
    grad_x: Array
    grad_weights: Array


@kernel
def route_extremes(job: Job, rows_are_dst: bool, offset: int, head: Extremes) -> int:
    """Gives the gradient of each extreme to the first edge that made it, and takes it out of `grad_out`."""
    for row in range(job.first_row, job.stop_row):
        start, stop = edges_of(job, row)
        if stop < 0:
            return BAD_INDPTR
        for edge in range(start, stop):
            neighbor = neighbor_at(job, edge)
            if is_outside(job, neighbor):
                return BAD_INDEX
            if rows_are_dst:
                src = neighbor
                dst = row + offset
            else:
                src = row + offset
                dst = neighbor
            scale = head.x.dtype.type(scale_of(job, row, edge, neighbor))
            for column in range(head.x.shape[1]):
                feature = head.x[src, column]
                if scale * feature == head.out[dst, column]:
                    gradient = head.grad_out[dst, column]
                    head.grad_x[src, column] += scale * gradient
                    head.grad_weights[edge] += norm_of(job, row, neighbor) * feature * gradient
                    head.grad_out[dst, column] = 0
    return OK
