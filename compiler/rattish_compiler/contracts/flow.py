"""Contracts: flow."""
