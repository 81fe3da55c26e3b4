"""Looking at a recorded run: as text, as JSON, and as a page."""
