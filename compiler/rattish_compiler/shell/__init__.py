"""Where a placeholder stands in a shell command, and how its value stays data there."""
