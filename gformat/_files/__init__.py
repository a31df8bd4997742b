"""Where bytes are: maps, direct reads, URLs, listings, atomic output and locks. Nothing here knows the format."""
