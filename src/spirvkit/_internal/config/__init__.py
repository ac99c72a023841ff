"""What the user asks for: the options, and the target that they describe."""
