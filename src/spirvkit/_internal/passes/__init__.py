"""The passes. `catalog` lists them all, and `driver/plan.py` has their order."""
