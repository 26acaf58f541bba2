"""One short recipe per paper."""
