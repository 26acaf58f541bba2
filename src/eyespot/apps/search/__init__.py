"""Finding pictures like a given one, by colour, shape or pattern."""
