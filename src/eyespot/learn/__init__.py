"""Learners that know nothing of pictures."""
