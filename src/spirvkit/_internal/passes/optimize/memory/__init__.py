"""Passes on variables, loads and stores."""
