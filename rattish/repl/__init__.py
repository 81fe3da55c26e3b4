"""`rattish repl`. `main`, `terminal`, `keys`, `history` and `entries` load before the prompt; the rest after it."""
