"""Row sources: every read of rows by number, from a map or through the cache."""
