"""The stage before anything is read: checks the options against the input, and settles what is to be built."""
