"""The command line. A command parses options and prints; it holds no logic."""
