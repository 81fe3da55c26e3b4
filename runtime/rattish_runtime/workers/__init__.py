"""Warm Python processes that answer `python-function` nodes."""
