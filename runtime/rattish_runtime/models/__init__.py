"""Asking a model: profiles, providers, schemas, memory and the cache."""
