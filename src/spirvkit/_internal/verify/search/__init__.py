"""Finding inputs that reach the code of the first module."""
