"""Headers that say what their columns are."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.graphs import edge_list, edges_by_relation, labels_of


def counts(graph):
    return {name: graph[name].num_nodes for name in graph.node_types}


@pytest.mark.parametrize("options", [{}, {"delimiter": "::"}])
def test_double_colons(read, options):
    graph = read("1::10::5::978300760 / 2::10::3::978302109", **options)
    assert edge_list(graph) == [(1, 10, 5), (2, 10, 3)]
    assert graph.edges().edge_data["time"].tolist() == [978300760, 978302109]


def test_double_colons_beside_commas_and_quotes(read, save):
    films = save('1::"Up", at last (2009)::Comedy / 2::Heat: Part 2::Drama / 0::Z::Drama', "films.dat")
    graph = read("0 1 / 1 2", node_data=films)
    assert labels_of(graph.node_data["column_1"]) == ["Z", '"Up", at last (2009)', "Heat: Part 2"]


def test_double_colons_in_ids_are_no_delimiter(read):
    assert edge_list(read("std::map std::pair / std::set std::less")) == [
        ("std::map", "std::pair"),
        ("std::set", "std::less"),
    ]


@pytest.mark.parametrize("options", [{"header": True}, {"src": "user", "dst": "item"}])
def test_a_header_behind_a_hash(read, options):
    assert edge_list(read("#user,item / 1,2 / 2,3", **options)) == [(1, 2), (2, 3)]


def test_a_node_header_behind_a_hash(read, save):
    data = read("0 1 / 1 2", node_data=save("#id,age,label / 0,31,1 / 1,45,0 / 2,27,1", "nodes.csv")).node_data
    assert {name: data[name][:].tolist() for name in data} == {"age": [31, 45, 27], "label": [1, 0, 1]}


def test_recbole_interactions(read):
    graph = read(
        "user_id:token\titem_id:token\trating:float\ttimestamp:float / 1\t1\t5\t881250949 / 2\t1\t3\t891717742"
    )
    assert edge_list(graph) == [(1, 1), (2, 1)]
    assert graph.edges().edge_data["time"].tolist() == [881250949, 891717742]


def test_recbole_triples(read):
    graph = read("head_id:token\trelation_id:token\ttail_id:token / a\tr\tb / b\ts\tc")
    assert graph.num_nodes == 3
    assert edges_by_relation(graph) == {"r": [("a", "b")], "s": [("b", "c")]}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_neo4j_id_spaces_and_types(run, save, kind):
    save(":START_ID(Actor),:END_ID(Movie),:TYPE / 1,1,ACTED_IN / 2,1,DIRECTED", "edges.csv")
    columns = {":START_ID(Actor)": [1, 2], ":END_ID(Movie)": [1, 1], ":TYPE": ["ACTED_IN", "DIRECTED"]}
    pq.write_table(pa.table(columns), "edges.parquet")
    graph = run(f"edges.{kind}").graph
    assert counts(graph) == {"Actor": 2, "Movie": 1}
    assert edges_by_relation(graph) == {"ACTED_IN": [(1, 1)], "DIRECTED": [(2, 1)]}


def test_neo4j_joins_on_the_declared_id(read, save):
    graph = read(":START_ID,:END_ID / a,b", node_data=save("name,key:ID / Ann,a / Up,b", "nodes.csv"))
    assert edge_list(graph) == [("a", "b")]
    assert labels_of(graph.node_data["name"]) == ["Ann", "Up"]


def test_neo4j_labels_are_data(run, save):
    save("src,dst / 0,1 / 1,2")
    save(":ID,born:int,:LABEL / 0,1964,Actor / 1,1970,Actor / 2,1999,Movie", "nodes.csv")
    result = run("edges.txt --node-data nodes.csv")
    assert labels_of(result.graph.node_data[":LABEL"]) == ["Actor", "Actor", "Movie"]
    assert result.graph.node_data["born"][:].tolist() == [1964, 1970, 1999]


def test_a_declared_string_of_digits_stays_text(read, save):
    graph = read("0 1", node_data=save(":ID,zip:string,note:IGNORE / 0,10001,a / 1,94110,b", "nodes.csv"))
    assert {name: labels_of(column) for name, column in graph.node_data.items()} == {"zip": ["10001", "94110"]}


def test_a_folder_for_neo4j(run, save):
    save(":END_ID(Part),:START_ID(Maker),price:float / 1,1,2.5 / 2,1,4", "db/sells.csv")
    save(":START_ID(Part),:END_ID(Part) / 1,2", "db/needs-1.csv")
    save(":START_ID(Part),:END_ID(Part) / 2,1", "db/needs-2.csv")
    save("no:ID(Part),grams:int / 2,20 / 1,10 / 7,70", "db/parts.csv")
    graph = run("db --keep-columns").graph
    assert set(graph.relations) == {("Maker", "sells", "Part"), ("Part", "needs", "Part")}
    assert edges_by_relation(graph) == {"sells": [(1, 1), (1, 2)], "needs": [(1, 2), (2, 1)]}
    assert graph["Part"].node_data["grams"][:].tolist() == [10, 20, 70]
    assert graph["Maker", "sells", "Part"].edges().edge_data["price"].tolist() == [2.5, 4]


def test_tables_of_one_id_space_with_different_columns(run, save):
    save("film:ID,title,year:int,:LABEL / f1,Rain,1999,Film", "db/films.csv")
    save("person:ID,name,alive:boolean,:LABEL / p1,Ada,true,Actor / p2,Bo,false,Actor", "db/people.csv")
    save(":START_ID,role,:END_ID,:TYPE / p1,Kim,f1,PLAYS", "db/roles.csv")
    graph = run("db").graph
    assert edges_by_relation(graph) == {"PLAYS": [("p1", "f1")]}
    assert labels_of(graph.node_data[":LABEL"]) == ["Film", "Actor", "Actor"]
    assert labels_of(graph.node_data["name"]) == [None, "Ada", "Bo"]
    assert labels_of(graph.node_data["alive"]) == [None, "true", "false"]
    np.testing.assert_array_equal(graph.node_data["year"][:], [1999, np.nan, np.nan])


def test_node_data_goes_to_the_type_that_it_declares(run, save):
    save(":START_ID(A),:END_ID(B) / 1,1")
    save(":ID(B),size:int / 1,9", "b.csv")
    graph = run("edges.txt --node-data b.csv").graph
    assert (list(graph["A"].node_data), list(graph["B"].node_data)) == ([], ["size"])


def test_a_folder_for_gremlin_has_its_nodes_without_edges(run, save):
    save("~id,~from,~to,~label,km:int / 9,1,2,road,40 / 8,2,1,road,", "db/edges.csv")
    save("~id,~label,name:string / 0,note,about / 1,town,Ely / 2,town,Diss", "db/nodes.csv")
    graph = run("db --columns km").graph
    assert labels_of(graph.node_data["name"]) == ["about", "Ely", "Diss"]
    edges = graph.edges()
    np.testing.assert_array_equal(edges.edge_data["km"][edges.edge_ids.argsort()], [40, np.nan])


def test_ldbc(run, save):
    save("Person.id|Post.id / 1|1 / 2|1", "snb/person_likes_post_0_0.csv")
    save("Person.id|Person.id / 1|2", "snb/person_knows_person_0_0.csv")
    graph = run("snb").graph
    assert set(graph.relations) == {("Person", "likes", "Post"), ("Person", "knows", "Person")}
    assert counts(graph) == {"Person": 2, "Post": 1}
    assert list(run("snb/person_knows_person_0_0.csv").graph.relations) == [("node", "edge", "node")]


def test_names_that_only_look_declared(read):
    assert edge_list(read("user:id,item:id,rdf:type / 1,2,a / 2,3,b")) == [(1, 2), (2, 3)]


@pytest.mark.parametrize("inputs", ["db", "db/knows.csv", "db/knows_header.csv db/knows.csv", "'db/*.csv'"])
def test_a_header_in_a_file_of_its_own(run, save, inputs):
    save("1,5,2 / 2,6,3", "db/knows.csv")
    save(":START_ID,since:int,:END_ID", "db/knows_header.csv")
    result = run(f"{inputs} --keep-columns")
    assert edge_list(result.graph) == [(1, 2), (2, 3)] and not result.warnings
    assert result.graph.to_arrow()["since"].to_pylist() == [5, 6]


def test_each_header_goes_to_its_own_parts(run, save):
    save(":END_ID(Film)\t:START_ID(Actor)", "db/plays-header.csv")
    save("f1\ta1", "db/plays-part000.csv")
    save(gzip.compress(b"f1\ta2\n"), "db/plays-part001.csv.gz")
    save("name\tid:ID(Actor)", "db/header_actors.csv")
    save("Ann\ta1 / Bo\ta2", "db/actors.csv")
    graph = run("db").graph
    assert edges_by_relation(graph) == {"plays": [("a1", "f1"), ("a2", "f1")]}
    assert labels_of(graph["Actor"].node_data["name"]) == ["Ann", "Bo"]
    save("f1\ta1 / f2", "db/plays-part000.csv")
    assert "plays-part000.csv, line 2" in run("db").messages


def test_ids_of_several_columns(run, save):
    save(r":START_ID,:START_ID,w:int,:END_ID,:END_ID / a,1,7,b,1 / a,2,8,b,2 / a|1,2,9,a,1|2")
    graph = run("edges.txt").graph
    assert edge_list(graph) == [("a|1", "b|1", 7), ("a|2", "b|2", 8), (r"a\|1|2", r"a|1\|2", 9)]
    assert not graph.edge_data
    save(":START_ID(Item),:START_ID(Item),:END_ID(Shop) / 1,23,5 / 12,3,5", "db/in.csv")
    save("lot:ID(Item),no:ID(Item),n:int / 1,23,50 / 12,3,60 / 4,4,70", "db/items.csv")
    items = run("db").graph["Item"]
    nodes = items.ids.from_original(["1|23", "12|3", "4|4"])
    data = {name: column[nodes].tolist() for name, column in items.node_data.items()}
    assert data == {"lot": [1, 12, 4], "no": [23, 3, 4], "n": [50, 60, 70]}
