"""What the toolchain says about a workflow: the shape of a diagnostic, and every code."""
