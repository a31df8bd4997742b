"""The fourth step: what each column is stored as, whatever its format.

`choice` decides it once for each file, as a `column.Column`. `values` then converts each batch: `from_text` parses
cells of text to Arrow's types, and `from_arrow` makes arrays of those, with the one treatment of nulls.
"""
