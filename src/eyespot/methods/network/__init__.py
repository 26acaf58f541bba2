"""A sliding window on the frozen features of a small ImageNet network."""
