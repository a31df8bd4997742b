"""Outside formats, to and from batches of edges. It knows nothing of partitions.

Every table takes the same four steps, whether it lists edges, nodes, changes or what to delete:

find    the files that a location stands for, and their plain bytes
read    a file as an `InputTable`, which yields Arrow batches; `text` and `guess` serve it for text
roles   which column is the source, the weight, the id or data
types   what each column is stored as, and the conversion of its cells

`tables` joins the last two to the sources that `model` describes. Formats that hold more than a table are in
`graph_texts`, `documents`, `numpy` and `objects`. `readers` hands each file to its reader. Several node types or
relations are a `manifest`, which comes from TOML or from one of the `layouts`. `inputs` is the way in.
"""
