"""When each task runs if transfers share the machines' ports: a simulation of events, on the host."""
