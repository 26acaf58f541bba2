"""Scoring detections against labels: one matcher, and the curves drawn from its outcomes."""
