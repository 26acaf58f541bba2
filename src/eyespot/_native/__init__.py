"""Compiled kernels, explicit vectors and threads: the only code that imports Numba."""
