"""Speciation and extinction that depend on the state of a trait (BiSSE, HiSSE and FiSSE)."""
