"""Numbers that the target lacks, computed with numbers of 32 bits. `emulate.py` has the passes."""
