"""Tables that are put together from several measured ones."""
