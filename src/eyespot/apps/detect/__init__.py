"""One run of a detector over many inputs, as `eyespot detect` makes it."""
