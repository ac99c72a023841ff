"""Passes that make a module legal: for SPIR-V itself, and for a target."""
