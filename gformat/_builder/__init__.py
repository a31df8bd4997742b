"""The one pipeline from a described input (`_formats.model`) to a file.

`build` calls these stages in turn. A stage that is a package is entered through its `stage.py`.

1. `planning` checks the options against the input.
2. `reading` runs the input's pieces, and keeps their batches.
3. `nodes` gives each node a number, and puts the node data in that order.
4. `edges` joins the records of each relation, and mirrors, filters or merges them.
5. `reordering` renumbers the nodes, if that was asked for.
6. `erasing` blanks what deleted nodes and edges leave behind.
7. `sorting` sorts each relation into its layouts.
8. `assembly` cuts the result into partitions, and writes it.

No stage imports another. What they hand on is in `records`, and the work that several need is in `columns` and `ids`.
"""
