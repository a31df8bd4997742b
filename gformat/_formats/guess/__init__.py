"""How a text was written, from its first lines. Each guess is one named rule, and is told to the user.

content     the format, from a file's first bytes or lines
sample      the first records, cut into cells
delimiters  what separates the fields
headers     title rows, and whether the first row is a header
declared    headers that say what their columns are
dialect     the four above together
cells       what a column holds: numbers, dates, vectors or text
dates       the spelling of dates
matrices    the titles and names of an adjacency list or a matrix
documents   which parts of a JSON document are the nodes and the edges

`names` has the words that the rules know.
"""
