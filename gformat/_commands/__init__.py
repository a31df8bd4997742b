"""What a user asks for: convert, update, split, fetch, export and shuffle, in one module each."""
