"""Shrinking a module while it still fails a test."""
