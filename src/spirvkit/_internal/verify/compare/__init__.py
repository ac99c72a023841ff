"""Deciding whether two modules wrote the same."""
