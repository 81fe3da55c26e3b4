"""Contracts: retrieval."""
