"""Where the items of a loop come from."""
