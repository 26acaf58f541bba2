"""Fully convolutional networks, run in bytes on pictures of any size."""
