"""`eyespot count`: how many objects a picture holds, or a video shows, and where they go."""
