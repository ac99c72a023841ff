"""Whole scenes, described once as data, and drawn both on Vulkan and through the host library."""
