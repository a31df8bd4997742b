"""The only place that guesses what an input means. Each guess is one named rule, and is told to the user.

content        the format, from a file's first bytes or lines
encoding       the encoding of text
delimiters     what separates the fields
headers        title rows, and whether the first row is a header
dialect        the three above together, and the decimal mark
cells          what a column holds: numbers, dates, vectors or text
cell_types     what a column of text is stored as
dates          the spelling of dates
roles          which columns of an edge list are the ends, the weight, the time and the relation
frames         the same for the index of a data frame and the keys of Hive folders
table_columns  which column of a node table has the ids, and which columns make a matrix
arrays         which arrays of a `.npz` or `.mat` file are the edges and the data
layouts        the titles and labels of an adjacency list or a matrix
documents      which parts of a JSON document are the nodes and the edges
shards         whether a file belongs with the other files of its input
lookalikes     what else an edge list may be; these rules only give advice, and never change a reading

`names` has the words that the rules know, and `outline` what they see of a table.
"""
