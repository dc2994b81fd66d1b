"""One page to hand out, which needs no network."""
