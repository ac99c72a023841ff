"""What Vulkan's samplers do and WebGPU's do not."""
