"""Results out: rows of text, and pictures and video that show them or hide them."""
