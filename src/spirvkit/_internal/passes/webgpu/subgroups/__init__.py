"""Subgroups of a stated size, on a device that has none. Each is a run of consecutive local indices."""
