"""Reading pictures, video and labels: a file per format."""
