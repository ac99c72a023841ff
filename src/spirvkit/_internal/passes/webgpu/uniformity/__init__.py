"""WGSL wants proof that all invocations reach a barrier together. This finds it, or makes it."""
