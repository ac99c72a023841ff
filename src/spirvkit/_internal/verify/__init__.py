"""Comparing modules by running them."""
