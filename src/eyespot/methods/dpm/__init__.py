"""Deformable part models."""

from eyespot.methods.dpm.model import exhaustive, load_mat

__all__ = ["exhaustive", "load_mat"]
