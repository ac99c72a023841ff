"""From instructions to expressions and plain statements."""
