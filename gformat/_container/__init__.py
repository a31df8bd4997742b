"""The container: preamble, header, segments, codecs and byte sources."""
