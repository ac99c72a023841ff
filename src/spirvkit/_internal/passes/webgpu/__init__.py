"""Rewrites that make a module acceptable to WebGPU, in the order that `route` gives."""
