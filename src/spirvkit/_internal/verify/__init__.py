"""Comparing modules by running them. Optional dependencies stay inside this package."""
