"""Checks `*.test.rattish` files against the workflows that they test."""
