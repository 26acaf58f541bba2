"""Pictorial structures: keypoints as a tree of parts."""
