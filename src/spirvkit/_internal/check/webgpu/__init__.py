"""The rules of WebGPU."""
