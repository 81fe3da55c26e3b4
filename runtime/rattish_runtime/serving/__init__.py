"""Serving a workflow: webhooks and file changes go into a queue on disk, and each entry becomes one run."""
