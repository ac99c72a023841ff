"""Passes that make a module smaller without changing what it computes, one to a file."""
