"""The container: preamble, header, segments, codecs and checksums."""
