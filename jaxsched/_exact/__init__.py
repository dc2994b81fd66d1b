"""Proofs by OR-Tools' CP-SAT, which runs in a process of its own."""
