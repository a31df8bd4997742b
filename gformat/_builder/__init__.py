"""The one pipeline from a described input (`_formats.model`) to a file.

`build` calls these stages in turn. A stage that is a package is entered through its `stage.py`.

1. `planning` checks the options against the input.
2. `reading` runs the input's pieces, and keeps their batches. Where those have graph ids, `grouping` finds the graphs.
3. `base` gives the graph that the build starts from: a file that grows, or nothing. No later stage asks which.
4. `nodes` gives each new node a number, and puts the node data in that order.
5. `edges` joins the records of each relation to the base's, and mirrors, filters or merges them.
6. `reordering` renumbers the nodes, if that was asked for.
7. `erasing` blanks what deleted nodes and edges leave behind, and unused categories.
8. `sorting` sorts each relation into its layouts.
9. `assembly` plans the file, writes each partition, and commits.

No stage imports another. What they hand on is in `records`, and the work that several need is in `columns` and `ids`.
`records/history.py` says what a file remembers of its inputs, so that none is added twice.
"""
