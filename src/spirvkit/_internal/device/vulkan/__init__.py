"""Running jobs on a Vulkan driver. Only the worker process imports this package."""
