"""From bytes to values: cells, numbers, units, JSON and XML."""
