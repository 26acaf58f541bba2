"""Whole-picture classes from counts of visual words, and from pretrained features."""
