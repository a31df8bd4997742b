"""Every read of rows by number: `rows.locate`, `rows.take`, and the methods of the `Rows` that `locate` gives.

Each column is served by one of two row sources, which give the same values: `mapped`, through addresses in the file's
map, or `cached`, which reads what it lacks and keeps it within a budget.
"""
