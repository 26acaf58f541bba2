"""Recognising particular things by their keypoints (Lowe 2004)."""
