"""What `hog`, `wavelets` and the general `window` share, and what rescores any detector."""
