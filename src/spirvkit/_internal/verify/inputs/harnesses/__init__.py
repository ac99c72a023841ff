"""For each shader stage: how to get it to run, and where to find its outputs."""
