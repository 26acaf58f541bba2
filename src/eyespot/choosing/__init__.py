"""Choices that take a quick model to make: the method, and which pictures are unlabelled."""
