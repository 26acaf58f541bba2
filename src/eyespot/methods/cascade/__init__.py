"""Viola and Jones's cascades of Haar or LBP tests: their files, their scan and their training."""
