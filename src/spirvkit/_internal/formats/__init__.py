"""Reading and writing: binary SPIR-V, assembly and WGSL."""
