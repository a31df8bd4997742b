"""An open file or set of parts as plain typed records. It owns every map, descriptor and cache."""
