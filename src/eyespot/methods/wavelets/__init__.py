"""A kernel SVM over Haar wavelets."""
