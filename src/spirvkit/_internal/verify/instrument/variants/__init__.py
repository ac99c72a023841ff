"""Copies of a shader that settle in other ways what Vulkan leaves open."""
