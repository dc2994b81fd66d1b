"""What needs the host: the clock, threads and float64."""
