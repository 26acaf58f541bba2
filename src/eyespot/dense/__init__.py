"""What the methods over float maps share: `hog`, `wavelets` and the general `window`."""
