"""What needs the host: the clock, threads, devices and float64."""
