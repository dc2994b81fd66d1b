"""Derivatives of schedules. The decoders are never differentiated; a replay of their plan is."""
