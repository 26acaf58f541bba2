"""Whole-picture classes from counts of visual words."""
