"""Label formats: a file per format, and the parsing and path finding that they share."""
