"""Showing what the passes did, and what control flow looks like."""
