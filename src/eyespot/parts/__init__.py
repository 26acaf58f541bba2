"""Objects as parts and the springs between them: deformable models, poses and votes."""
