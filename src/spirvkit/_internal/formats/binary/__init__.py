"""Reading and writing the binary form."""
