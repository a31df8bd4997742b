import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gformat
from gformat.ops import HashTable, OrderedSet

KEYS = st.lists(st.integers(-3, 12) | st.sampled_from([2**32, 2**32 + 1, -(2**63), 2**63 - 1]), max_size=20)
OPERATIONS = {"add": operator.add, "min": min, "max": max, "assign": lambda _, new: new}


def test_a_set_keeps_the_order_of_insertion():
    numbers = OrderedSet([1, 2, 1])
    assert numbers.insert([4, 2, 3]).tolist() == [2, 1, 3] and list(numbers) == [1, 2, 4, 3]


@given(st.lists(KEYS, max_size=5), KEYS)
def test_a_set_equals_a_dict(batches, probes):
    ours, model = OrderedSet(), {}
    for keys in batches:
        assert ours.insert(keys).tolist() == [model.setdefault(key, len(model)) for key in keys]
    assert list(ours) == list(model) and ours.index(probes).tolist() == [model.get(key, -1) for key in probes]


def test_a_set_grows():
    keys = np.random.default_rng(0).integers(-(2**40), 2**40, 300_000) >> 22 << 22
    assert OrderedSet(keys).keys().tolist() == list(dict.fromkeys(keys.tolist()))


@given(st.lists(st.tuples(st.sampled_from([*OPERATIONS, "delete"]), KEYS), max_size=8))
def test_a_table_equals_a_dict(steps):
    ours, model = HashTable(np.int64), {}
    for op, keys in steps:
        values = [(7 * i + len(model)) % 11 - 5 for i in range(len(keys))]
        if op == "delete":
            ours.delete(keys)
            model = {key: value for key, value in model.items() if key not in keys}
            continue
        ours.update(keys, values, op)
        for key, value in zip(keys, values):
            model[key] = OPERATIONS[op](model[key], value) if key in model else value
    assert dict(ours.items()) == model and len(ours) == len(model)
    assert ours.get(range(5), 99).tolist() == [model.get(key, 99) for key in range(5)]


@pytest.mark.parametrize(("dtype", "value"), [(np.int8, 300), (np.uint32, -1), (np.int64, 2**63), (bool, 2)])
def test_a_table_refuses_integers_that_do_not_fit(dtype, value):
    table = HashTable(dtype)
    with pytest.raises(gformat.UsageError, match=f"a value is {value}$"):
        table.update([1], [value])
    table.update([2], [1])
    assert dict(table.items()) == {2: 1}


def test_bad_keys_and_values():
    table = HashTable(np.int32, (2,))
    table.update([5, 5], [[1, 2], [3, 4]], "add")
    assert table[[5]].tolist() == [[4, 6]]
    with pytest.raises(gformat.NotFoundError, match=r"\[6\]"):
        table[[6]]
    with pytest.raises(gformat.UsageError, match="holds int32"):
        table.update([1], [[0.5, 1]])
    with pytest.raises(gformat.UsageError, match="keys must be integers"):
        OrderedSet([0.5])
