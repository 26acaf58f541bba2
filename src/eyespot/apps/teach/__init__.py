"""Labelling and training as one loop, in the browser."""
