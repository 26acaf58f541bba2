"""Boosted trees over colour and gradient channels, with a box refiner and a class head."""
