"""The local rewrites of `simplify`, by subject."""
