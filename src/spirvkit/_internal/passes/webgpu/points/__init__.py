"""Drawing each point as a quad, since a point of WebGPU is one pixel and has no coordinate."""
