"""Passes on arithmetic, vectors and constants."""
