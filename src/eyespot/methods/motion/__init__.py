"""Boosted channels over a frame and its motion."""
