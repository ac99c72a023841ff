"""Writing a module that is lowered for WebGPU as WGSL. `writer` is the way in."""
