"""The heap: one storage buffer that addresses point into, and that other buffers may live in."""
