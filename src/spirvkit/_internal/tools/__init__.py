"""What is built on a run: reducing, explaining, and the public builder."""
