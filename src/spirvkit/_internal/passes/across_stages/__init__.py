"""What needs all the stages of a pipeline: the values between them, and the bindings that they share."""
