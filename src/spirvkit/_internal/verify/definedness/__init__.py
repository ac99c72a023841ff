"""Which bits the first module defines. Nothing here sees the second."""
