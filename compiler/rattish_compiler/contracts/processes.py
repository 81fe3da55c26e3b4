"""Contracts: processes."""
