"""Contracts: sources."""
