"""Pictures of a workflow: one model of what is shown, and a renderer for each medium."""
