"""Rescoring any detector's results by place, size and neighbours."""
