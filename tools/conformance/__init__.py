"""The generator of the conformance suite. It has its own encoder, so that it can write what gformat refuses to."""
