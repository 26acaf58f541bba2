"""Labelled pictures that are made rather than read."""
