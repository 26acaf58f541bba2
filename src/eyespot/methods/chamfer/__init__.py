"""Finding outlines among edges, by chamfer distance (Gavrila and Philomin 1999)."""
