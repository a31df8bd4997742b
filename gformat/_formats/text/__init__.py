"""Text formats, and the tokenizer that they share."""
