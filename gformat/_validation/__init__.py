"""The specification's rules on a graph's arrays. Every check streams, so memory stays bounded."""
