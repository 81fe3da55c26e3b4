"""Search indexes of local files."""
