"""Runs a test: the usual scheduler and driver, with mocks as the answerer."""
