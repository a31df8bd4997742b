"""Prints the node with the most in-edges, and where they come from.

python examples/read_graph.py GRAPH.gf
"""

import sys

import gformat

with gformat.open(sys.argv[1]) as g:
    node = g.in_degrees().argmax()
    partition, row = g.locate(node)
    print(f"{g.ids.to_original(node)} (partition {partition}, row {row}) has the most in-edges. They come from:")
    print(", ".join(map(str, g.ids.to_original(g.in_neighbors(node))[:20])))
