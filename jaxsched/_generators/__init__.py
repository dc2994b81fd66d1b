"""Seeded families of problems."""
