"""The code around a shader that feeds it and records its outputs."""
