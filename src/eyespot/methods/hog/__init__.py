"""A linear SVM over histograms of oriented gradients."""
