"""Checks that look at more than one value, a file for each subject."""
