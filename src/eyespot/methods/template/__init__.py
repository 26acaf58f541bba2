"""Template matching: copies of a picture, by normalised cross-correlation in colour."""
