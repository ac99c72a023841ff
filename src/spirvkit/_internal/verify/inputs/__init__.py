"""What to run a shader on."""
