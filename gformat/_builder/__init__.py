"""The one pipeline from a described input (`_formats.model`) to a file. `build` calls its stages in turn.

1. `reading` runs the input's pieces, and keeps their batches.
2. `nodes` gives each node a number (`numbering`), and puts the node data in that order (`tables`).
3. `edges` joins the records of each relation, and mirrors, filters or merges them.
4. `layouts` sorts them.
5. `assembly` cuts the result at the partitions' `bounds`, and writes it.

Only some builds have the other stages: `grown_nodes` and `grown_edges` continue an earlier file, `dropped` finds what
`deleting` then leaves out, and `reordering` renumbers the nodes.
"""
