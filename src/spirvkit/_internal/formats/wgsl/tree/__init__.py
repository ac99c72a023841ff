"""The statement tree of a function: building it, putting it in shape, and printing it."""
