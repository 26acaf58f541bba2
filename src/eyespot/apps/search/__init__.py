"""Finding pictures like a given one, by content, pattern, colour or shape."""
