"""The public objects: thin views of the records in `_store`. Code above gets from one to its record by `store_of`."""
