"""Finding the boxes from pictures that show an object somewhere, and pictures that do not."""
