"""Control flow that WGSL has no statement for."""
