"""Names for faces, from a script and subtitles or from captions."""
