"""Making pointers and handles legal. `legalize.py` has the steps."""
