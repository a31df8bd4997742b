"""The stage that sorts each relation into its layouts."""
