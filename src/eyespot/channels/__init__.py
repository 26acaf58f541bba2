"""The parts of the default method: its examples, its shapes and its second look."""
