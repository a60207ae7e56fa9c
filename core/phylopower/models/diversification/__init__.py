"""Speciation and extinction: with constant rates, or varying by clade, state or time."""
