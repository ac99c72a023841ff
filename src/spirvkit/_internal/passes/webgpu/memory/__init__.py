"""Pointers, copies, atomics and barriers."""
