"""Contracts: network."""
