"""Text as Arrow arrays of cells: `files` gives blocks of whole lines, and `rows` cuts them into columns.

`records` defines the syntax. `tokenizer` and `arrow_csv` are much faster, and take the blocks that they read alike.
"""
