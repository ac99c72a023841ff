"""The optimizing passes, and their rules."""
