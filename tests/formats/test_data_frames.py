"""Data frames, and what pandas saves of them with its defaults."""

import numpy as np
import pandas as pd
import pytest

import gformat
from tests.graphs import edge_list

RING = "0 1 / 1 2 / 2 3 / 3 0"
USERS = pd.DataFrame({"user_id": [2, 0, 3, 1], "age": [22, 20, 23, 21]})


@pytest.fixture(params=["frame", "to_csv", "to_parquet"])
def given(request, tmp_path):
    def given(frame):
        if request.param == "frame":
            return frame
        getattr(frame, request.param)(tmp_path / "table")
        return tmp_path / "table"

    return given


@pytest.mark.parametrize(
    "frame",
    [
        USERS,
        USERS.set_index("user_id"),
        USERS.sample(frac=1, random_state=0),
        USERS.rename(columns={"user_id": "user"}),
        USERS.rename(columns={"user_id": "uid"}).set_index("uid"),
        USERS.rename_axis("index"),
        USERS.assign(name=list("wxyz")),
        pd.DataFrame({"age": [23, 22, 21, 20]}, pd.RangeIndex(3, -1, -1, name="uid")),
    ],
    ids=["column", "index", "shuffled", "noun", "any index", "counter", "with names", "range"],
)
def test_a_node_table_is_joined_by_its_ids(read, given, frame):
    data = read(RING, node_data=given(frame)).node_data
    assert data["age"][:].tolist() == [20, 21, 22, 23]
    assert set(data) <= {"age", "name", "index"}


def test_an_index_without_a_name(read, given):
    graph = read("a b", node_data=given(pd.DataFrame({"age": [2, 1]}, ["b", "a"])))
    assert graph.node_data["age"][:].tolist() == [1, 2]


def test_a_series_has_its_ids_in_its_index_or_must_say_so(read, path):
    ranks = pd.Series({2: 0.5, 0: 0.25, 3: 1.0, 1: 0.0})
    with pytest.raises(gformat.InputError, match="its index may or may not"):
        read(RING, node_data={"rank": ranks})
    assert read(RING, node_data={"rank": ranks}, id_column="none").node_data["rank"][0] == 0.5
    gformat.update(path, node_data={"rank": ranks.rename_axis("who"), "plain": ranks.sort_index()})
    assert [data[:].tolist() for data in gformat.open(path).node_data.values()] == [[0.25, 0, 0.5, 1]] * 2


def test_labels_that_most_nodes_lack(read, given):
    frame = pd.DataFrame({"id": range(4), "age": 30, "city": list("abca"), "y": [None, None, 1, None]}).set_index("id")
    np.testing.assert_array_equal(read(RING, node_data=given(frame)).node_data["y"][:], frame["y"])


def test_the_ends_are_the_index_of_a_grouping(path, given):
    clicks = pd.DataFrame({"user": [5, 5, 7], "item": [6, 6, 5], "n": 1, "m": 2})
    gformat.convert(given(clicks.groupby(["user", "item"]).sum()), path)
    assert edge_list(path) == [(5, 6), (7, 5)]


def test_an_index_of_one_level_may_be_an_endpoint(path):
    frame = pd.DataFrame({"buyer": [5, 7], "shop": [6, 5], "stars": [1, 2]}).set_index("buyer")
    with pytest.raises(gformat.InputError, match="--bipartite"):
        gformat.convert(frame, path)
    gformat.convert(frame, path, bipartite=False)
    assert edge_list(path) == [(5, 6), (7, 5)]


@pytest.mark.parametrize("columns", [None, ["a", "b"]])
@pytest.mark.parametrize("separator", [",", " "])
def test_edges_with_the_index_that_a_filter_left(read, columns, separator):
    frame = pd.DataFrame([[5, 6], [7, 5], [6, 7]], [8, 3, 4], columns)
    assert edge_list(read(frame.to_csv(sep=separator).encode())) == [(5, 6), (7, 5), (6, 7)]


def test_an_index_that_was_saved_twice(read):
    assert edge_list(read(",Unnamed: 0,user,item / 0,0,5,6 / 1,1,7,5")) == [(5, 6), (7, 5)]


@pytest.mark.parametrize("index", [False, True])
def test_columns_that_only_have_numbers_for_names(read, save, index):
    features = np.arange(12).reshape(4, 3) / 4
    table = save(pd.DataFrame(features).to_csv(index=index).encode(), "x.csv")
    assert read(RING, node_data=table).node_data["x"][:].tolist() == features.tolist()


def test_one_column_under_a_name_is_data(read, save):
    assert read(RING, node_data={"y": save("3 / 1 / 0 / 2", "y.txt")}).node_data["y"][:].tolist() == [3, 1, 0, 2]


def test_numbers_and_texts_held_as_objects(path):
    columns = {"a": [10, 2], "b": [10, None], "c": ["x", np.nan], "d": ["x", pd.NA]}
    gformat.write(path, [0], [1], node_data={name: np.array(values, object) for name, values in columns.items()})
    data = gformat.open(path).node_data
    np.testing.assert_equal([data[name][:].tolist() for name in columns], [[10, 2], [10, np.nan], [0, -1], [0, -1]])


def test_levels_that_are_no_nodes_are_not_the_ends(path):
    frame = pd.DataFrame({"year": [2020], "month": [1], "user": [5], "item": [6]})
    gformat.convert(frame.set_index(["year", "month"]), path)
    assert edge_list(path) == [(5, 6)]


def test_a_first_column_with_repeats_is_no_ids(read, given):
    classes = read(RING, node_data=given(pd.DataFrame({"class_id": [1, 0, 1, 0], "age": 3}))).node_data["class_id"]
    assert classes[:].tolist() == [1, 0, 1, 0]


def test_the_values_of_a_series_are_never_its_ids(read):
    graph = read(RING, node_data={"new_id": pd.Series([0, 1, 2, 3], pd.Index([2, 0, 3, 1], name="old"))})
    assert graph.node_data["new_id"][:].tolist() == [1, 3, 0, 2]
