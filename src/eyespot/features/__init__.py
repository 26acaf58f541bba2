"""Descriptors: each turns a picture into a map of cells."""
