"""Running jobs through wgpu. Only the worker process imports this package."""
