"""Timing kernels on a Vulkan device."""
