"""Faces once they are found: landmarks, alignment and description."""
