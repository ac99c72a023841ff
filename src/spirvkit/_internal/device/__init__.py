"""Running jobs on a driver. Nothing here knows SPIR-V."""
