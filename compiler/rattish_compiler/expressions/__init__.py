"""Expressions and templates: their types, their functions and their evaluation."""
