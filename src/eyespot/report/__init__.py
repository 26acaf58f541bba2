"""Figures and pages about a model: how well it does, and what it has learned."""
