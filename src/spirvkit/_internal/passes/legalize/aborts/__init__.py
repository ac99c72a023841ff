"""Lowering rust-gpu's private instruction set: aborts, locations and inlined frames."""
