"""The stage that gives each node its number, and puts the node data in that order."""
