"""What is free when, one file for each kind of resource.

A timeline is a module with `empty`, `candidates`, `processor_of`, `earliest_slot`, `occupy`, `starts` and
`no_slot`. Its state has each task's `processor` and `finish`, and its slots have `processor`, `start`
and `finish`.
"""
