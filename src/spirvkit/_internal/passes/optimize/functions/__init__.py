"""Passes on calls and signatures."""
