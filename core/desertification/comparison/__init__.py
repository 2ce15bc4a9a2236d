"""Comparison of classifiers that are trained on the same samples and tested on the same folds."""
