"""The window machine: pyramid, scan, refiners and non-maximum suppression."""
