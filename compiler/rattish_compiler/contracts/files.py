"""Contracts: files."""
