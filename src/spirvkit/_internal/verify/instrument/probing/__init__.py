"""The copy of a shader that reports what it did."""
