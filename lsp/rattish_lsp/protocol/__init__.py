"""The edge of the server: the only package that knows the Language Server Protocol."""
