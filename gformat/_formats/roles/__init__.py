"""The third step: which column of a table is what, whatever its format.

edges      the weight, the time, the relation and the data of an edge list, and the endpoints that have a name
endpoints  the endpoints that have none, and whether they are one kind of node or two
shards     whether a file belongs with the other files of its input
data       the ids of a table of node or edge data, and which columns make a matrix
"""
