"""The only place that guesses what an input means."""
