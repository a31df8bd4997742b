"""The one kernel that draws edges from rows: uniformly or by weight, with or without replacement, in time or not.

Weighted draws follow successive sampling exactly. Three methods of the same law each make the draws that the one before
gave up on: rejection against the row's largest weight, for float32; the inverse of the cumulative weights, summed in
blocks, with repeats thrown away; and the smallest keys Exp(1) / weight (Efraimidis and Spirakis).
"""

from __future__ import annotations

import math

import numpy as np

from gformat._arrays import Array
from gformat._jit.compiler import inline, kernel, summing
from gformat._jit.intrinsics import address_of, either, load, load_item, prefetch, reinterpret
from gformat._jit.random import below, bits, unit
from gformat._rows.number_kernels import FLOAT32, FLOAT64, INT64, LATEST, NONE, load_index, load_number, load_time

BLOCK = 64


@inline
def _first_after(address: int, code: int, count: int, limit: int) -> int:
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if load_time(address, code, middle) <= limit else (low, middle)
    return low


@inline
def _holds(values: Array, start: int, stop: int, value: int) -> bool:
    found = False
    for i in range(start, stop):
        found |= values[np.uint64(i)] == value
    return found


@inline
def _uniform(key: int, count: int, k: int, replace: bool, picks: Array, done: int) -> int:
    """Appends k of the numbers below `count`: by Floyd's method, or by one pass where k is large."""
    if k < 0 or (count <= k and not replace):
        for i in range(count):
            picks[np.uint64(done + i)] = i
        return done + count
    if replace or k <= 32 or k * k < 8 * count:
        for i in range(k if count else 0):
            top = count - 1 if replace else count - k + i
            pick = below(key, i, top + 1)
            picks[np.uint64(done + i)] = either(not replace and _holds(picks, done, done + i, pick), top, pick)
        return done + (k if count else 0)
    for i in range(count):
        if below(key, i, count - i) < k:
            picks[done], done, k = i, done + 1, k - 1
    return done


@inline
def _offer(keys: Array, picks: Array, base: int, size: int, k: int, key: float, pick: int) -> int:
    """Keeps the k smallest keys in a heap with the largest on top, and their picks from `base` on. Returns its size."""
    if size < k:
        at, size = size, size + 1
        while at and keys[(at - 1) >> 1] < key:
            keys[at], picks[base + at], at = keys[(at - 1) >> 1], picks[base + ((at - 1) >> 1)], (at - 1) >> 1
    elif k and key < keys[0]:
        at = 0
        while 2 * at + 1 < size:
            child = 2 * at + 1 + (2 * at + 2 < size and keys[2 * at + 2] > keys[2 * at + 1])
            if keys[child] <= key:
                break
            keys[at], picks[base + at], at = keys[child], picks[base + child], child
    else:
        return size
    keys[at], picks[base + at] = key, pick
    return size


@summing
def _sum_singles(address: int, count: int) -> tuple[float, int]:
    total, bad = 0.0, 0
    for i in range(count):
        weight = load_item(address, np.float32, i)
        total += np.float64(weight)
        bad |= not weight >= 0
    return total, bad


@inline
def _cumulate(address: int, code: int, count: int, sums: Array) -> bool:
    """Sets `sums[b]` to the weight before block b, and says whether all weights are finite and not negative."""
    sums[0], bad = 0.0, 0
    for block in range(-(-count // BLOCK)):
        first = block * BLOCK
        if code == FLOAT32 and first + BLOCK <= count:
            for line in range(4):
                prefetch(address + 4 * first + 1024 + 64 * line)
            total, wrong = _sum_singles(address + 4 * first, BLOCK)
        else:
            total, wrong = 0.0, 0
            for i in range(first, min(first + BLOCK, count)):
                weight = load_number(address, code, i)
                total, wrong = total + weight, wrong | (not weight >= 0)
        sums[block + 1], bad = sums[block] + total, bad | wrong
    return not bad and sums[-(-count // BLOCK)] < math.inf


@inline
def _invert(address: int, code: int, count: int, sums: Array, target: float) -> int:
    """The item at which the cumulative weight passes `target`, or -1 where rounding leaves none."""
    low, size = 0, -(-count // BLOCK)
    while size > 1:
        half = size >> 1
        low = either(sums[low + half] <= target, low + half, low)
        size -= half
    target -= sums[low]
    for i in range(low * BLOCK, min(low * BLOCK + BLOCK, count)):
        target -= load_number(address, code, i)
        if target < 0:
            return i
    return -1


@inline
def _by_rejection(key: int, address: int, count: int, k: int, replace: bool, picks: Array, done: int) -> int:
    """Appends up to k draws by float32 weights: all of them, unless a few weights dwarf the rest or one is bad."""
    highest = np.uint32(0)
    for i in range(count):  # as integers, good weights keep their order, and bad ones come above them
        highest = np.uint32(max(highest, load_item(address, np.uint32, i)))
    first, top = done, np.float64(reinterpret(highest, np.float32))
    for trial in range(6 * k + 8 if highest < 0x7F800000 else 0):
        if done - first == k:
            break
        picks[np.uint64(done)] = pick = below(key, 2 * trial, count)
        accepted = unit(key, 2 * trial + 1) * top < load(address + 4 * pick, np.float32)
        done += accepted & (replace | (not _holds(picks, first, done, pick)))
    return done


@inline
def _weighted(
    key: int,
    address: int,
    code: int,
    count: int,
    k: int,
    replace: bool,
    sums: Array,
    heap: Array,
    picks: Array,
    done: int,
) -> int:
    """Appends k draws, or all items of positive weight where there are no more. Returns -1 for a bad weight."""
    first = done
    if code == FLOAT32 and 0 < k <= 128 and count > (0 if replace else k):
        done = _by_rejection(bits(key, -2), address, count, k, replace, picks, done)
        if done - first == k:
            return done
    if not _cumulate(address, code, count, sums):
        return -1
    total, trial = sums[-(-count // BLOCK)], 0
    if k < 0 or (count <= k and not replace):
        for i in range(count):
            if load_number(address, code, i) > 0:
                picks[done], done = i, done + 1
        return done
    while done - first < k and total > 0 and (replace or (k <= 128 and trial < 2 * k + count // 16 + 4)):
        pick = _invert(address, code, count, sums, unit(key, trial) * total)
        trial += 1
        if pick >= 0 and (replace or not _holds(picks, first, done, pick)):
            picks[done], done = pick, done + 1
    size = 0
    for i in range(count if done - first < k and total > 0 else 0):
        weight = load_number(address, code, i)
        if weight > 0 and not _holds(picks, first, done, i):
            rank = math.log(-math.log1p(-unit(key, trial + i))) - math.log(weight)
            word = reinterpret(rank, np.int64)
            size = _offer(heap, picks, done, size, k - (done - first), word ^ (word >> 63 & LATEST), i)
    return done + size


@kernel
def draw_uniform(stream: int, counters: Array, degrees: Array, k: int, replace: bool, rows: Array, picks: Array) -> int:
    """`draw` without weights or filters, apart since it is the common case and compiles sooner."""
    done = 0
    for row in range(len(degrees)):
        stop = _uniform(bits(stream, counters[row]), degrees[row], k, replace, picks, done)
        for i in range(done, stop):
            rows[np.uint64(i)] = row
        done = stop
    return done


@kernel
def draw(
    stream: int,
    counters: Array,
    degrees: Array,
    options: Array,
    weights: Array,
    times: Array,
    banned: Array,
    bans: Array,
    numbers: Array,
    floats: Array,
    rows: Array,
    picks: Array,
) -> int:
    """Appends each row's draws to `rows` and `picks`. Returns their count, or -1 minus a row that has a bad weight.

    Per row: `weights` is an address; `times` an address, and the earliest and latest time; `banned` the address of the
    neighbours, and a range of `bans`, which is sorted. `numbers` and `floats` are two rows of scratch space each.
    """
    k, replace, latest, weight_code, time_code, time_ordered, index_width = options
    done, candidates = 0, numbers[0]
    for row in range(len(degrees)):
        key, low, count = bits(stream, counters[row]), 0, degrees[row]
        if weight_code != NONE and row + 2 < len(degrees):
            for line in range(4):
                prefetch(weights[row + 2] + 64 * line)
        scan_times = time_code != NONE and not time_ordered
        if time_code != NONE and time_ordered:
            low = _first_after(times[0, row], time_code, count, times[1, row] - 1)
            count = max(_first_after(times[0, row], time_code, count, times[2, row]) - low, 0)
        scan_bans = index_width != NONE and banned[1, row] < banned[2, row]
        listed = scan_times or scan_bans or (low > 0 and weight_code != NONE)
        if listed:
            stop, count = low + count, 0
            for i in range(low, stop):
                allowed = not scan_times or times[1, row] <= load_time(times[0, row], time_code, i) <= times[2, row]
                if scan_bans:
                    neighbor = load_index(banned[0, row] + index_width * i, index_width)
                    size = banned[2, row] - banned[1, row]
                    place = _first_after(address_of(bans) + 8 * banned[1, row], INT64, size, neighbor)
                    allowed &= place == 0 or bans[banned[1, row] + place - 1] != neighbor
                candidates[count] = i
                count += allowed
        if weight_code != NONE:
            for i in range(count if listed else 0):
                floats[0, i] = load_number(weights[row], weight_code, candidates[i])
            address, code = (address_of(floats), FLOAT64) if listed else (weights[row], weight_code)
            stop = _weighted(key, address, code, count, k, replace != 0, floats[1], numbers[1], picks, done)
            if stop < 0:
                return -1 - row
        elif latest and 0 <= k < count:
            size = 0
            for i in range(count - 1, -1 if scan_times else count - k - 1, -1):
                time = load_time(times[0, row], time_code, candidates[i] if listed else low + i)
                size = _offer(numbers[1], picks, done, size, k, ~time, i)
            stop = done + size
        else:
            stop = _uniform(key, count, k, replace != 0, picks, done)
        for i in range(done, stop):
            rows[i], picks[i] = row, candidates[picks[i]] if listed else low + picks[i]
        done = stop
    return done
