"""Running a command over inputs: what it reads, what it may write, and what has failed."""
