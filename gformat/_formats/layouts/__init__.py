"""Known layouts of files. Each is a function that returns a `Manifest`, and reads no more than it needs for that."""
