"""A run from start to end. `plan` says what happens, `runner` does it, and `runs` reads and writes."""
