"""Buffers, arrays of resources, and the bindings that all resources get."""
