"""Whole applications, built on the library."""
