"""Schedules as files and tables."""
