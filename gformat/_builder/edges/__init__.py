"""The stage that makes the records of each relation from the sources, foreign keys and the base."""
