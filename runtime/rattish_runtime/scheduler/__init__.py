"""Decides what runs next. A state machine with no I/O of its own: completions in, starts out."""
