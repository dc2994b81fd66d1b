"""Where pickles of release 8ffd051 look for their classes."""
