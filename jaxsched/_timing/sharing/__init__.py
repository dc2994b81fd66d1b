"""When each task runs, also if transfers share the ports: a simulation of events, on the host."""
