"""Each node type, declared once. Checks, completion, the reference and the handlers all read these."""
