"""The third step: which column of a table is what, whatever its format.

edges       the endpoints, the weight, the time, the relation and the data of an edge list
frames      the same for the index of a data frame and the keys of Hive folders
shards      whether a file belongs with the other files of its input
lookalikes  what else the columns may be; these rules only give advice, and never change a reading
data        the ids of a table of node or edge data, and which columns make a matrix
"""
