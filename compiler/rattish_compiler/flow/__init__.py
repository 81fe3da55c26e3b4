"""What follows from the routes alone: what starts, loop bodies, cycles, and what is certain for whom."""
