"""Textures, samplers and storage images."""
