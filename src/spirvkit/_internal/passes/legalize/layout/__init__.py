"""Making the layout of buffers legal for a target, while every byte stays where the host wrote it."""
